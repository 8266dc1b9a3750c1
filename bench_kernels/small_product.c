/* A product of small, dense, row-major matrices: the inner kernel of spectral element codes. */
void small_product(int m, int n, int depth, const double *A, const double *B, double *C) {
#pragma scop
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            C[i * n + j] = 0;
            for (int k = 0; k < depth; k++)
                C[i * n + j] += A[i * depth + k] * B[k * n + j];
        }
#pragma endscop
}
