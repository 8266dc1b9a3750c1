/* Forward substitution: X becomes the solution of L * X = X, for m right-hand sides. */
void substitute(int n, int m, double L[n][n], double X[n][m]) {
#pragma scop
    for (int column = 0; column < m; column++)
        for (int row = 0; row < n; row++) {
            for (int k = 0; k < row; k++)
                X[row][column] -= L[row][k] * X[k][column];
            X[row][column] /= L[row][row];
        }
#pragma endscop
}
