/* The two-dimensional DCT of an n-by-n block: out = basis * block * transpose(basis).
   Each of the two products goes through a scalar accumulator. */
void compress(int n, double basis[n][n], double block[n][n], double half[n][n], double out[n][n]) {
    double sum;
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            sum = 0;
            for (int k = 0; k < n; k++)
                sum += block[i][k] * basis[j][k];
            half[i][j] = sum;
        }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            sum = 0;
            for (int k = 0; k < n; k++)
                sum += basis[i][k] * half[k][j];
            out[i][j] = sum;
        }
#pragma endscop
}
