#include <stdio.h>

enum { N = 37 };
void matmult(int n, double A[n + 1][n + 1], double B[n + 1][n + 1], double C[n + 1][n + 1]);
static double A[N + 1][N + 1], B[N + 1][N + 1], C[N + 1][N + 1];

int main(void) {
    double sum = 0;
    for (int i = 0; i <= N; i++)
        for (int j = 0; j <= N; j++)
            A[i][j] = 1.0 / (1 + i + 2 * j), B[i][j] = (i * j % 7) / 3.0;
    matmult(N, A, B, C);
    for (int i = 0; i <= N; i++)
        for (int j = 0; j <= N; j++)
            sum += C[i][j] * (1 + i + 3 * j);
    printf("%a\n", sum);
}
