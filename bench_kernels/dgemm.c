/* C = alpha * A * B + beta * C, on column-major matrices with leading dimensions, as in the BLAS. */
void dgemm(int m, int n, int depth, double alpha, const double *A, int lda, const double *B, int ldb,
           double beta, double *C, int ldc) {
#pragma scop
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) {
            C[j * ldc + i] *= beta;
            for (int k = 0; k < depth; k++)
                C[j * ldc + i] += alpha * A[k * lda + i] * B[j * ldb + k];
        }
#pragma endscop
}
