/* A += alpha * x * transpose(y), on a column-major matrix with a leading dimension. */
void dger(int m, int n, double alpha, const double *x, const double *y, double *A, int lda) {
#pragma scop
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++)
            A[j * lda + i] += alpha * y[j] * x[i];
#pragma endscop
}
