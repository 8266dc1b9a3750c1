/* A contraction of a four-index tensor with a matrix over its second index, as in a change of basis. */
void contract(int n, double T[n][n][n][n], double M[n][n], double R[n][n][n][n]) {
#pragma scop
    for (int a = 0; a < n; a++)
        for (int b = 0; b < n; b++)
            for (int c = 0; c < n; c++)
                for (int d = 0; d < n; d++) {
                    R[a][b][c][d] = 0;
                    for (int e = 0; e < n; e++)
                        R[a][b][c][d] += T[a][e][c][d] * M[e][b];
                }
#pragma endscop
}
