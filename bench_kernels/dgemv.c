/* y = alpha * transpose(A) * x + beta * y, on a column-major matrix with a leading dimension. */
void dgemv(int m, int n, double alpha, const double *A, int lda, const double *x, double beta, double *y) {
#pragma scop
    for (int j = 0; j < n; j++) {
        y[j] *= beta;
        for (int i = 0; i < m; i++)
            y[j] += alpha * x[i] * A[j * lda + i];
    }
#pragma endscop
}
