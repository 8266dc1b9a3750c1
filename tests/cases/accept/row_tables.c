/* Rows allocated one by one and interleaved, then a table with a repeated row, then shared rows. */
// branches: 100
#include "check.h"
void blur(int n, double **to, double **from) {
#pragma scop
    for (int i = 1; i < n; i++)
        for (int j = 0; j < n; j++)
            to[i][j] = to[i - 1][j] / 2 + from[j][i];
#pragma endscop
}
double pool[40][20], *a[20], *b[20];
int main(void) {
    FILL(double, pool, 800);
    for (int i = 0; i < 20; i++)
        a[i] = pool[i * 7 % 20 * 2], b[i] = pool[2 * i + 1];
    blur(19, a, b);
    blur(19, b, b);
    a[5] = a[9];
    blur(19, a, b);
    show("pool", pool, sizeof pool);
}
