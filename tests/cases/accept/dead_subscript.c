/* A subscript that is never evaluated needs no range, although finding one would read the array itself. */
// branches: 1
#include <stdio.h>
void k(int n, int m, const int *b, int *out) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) out[i * m + j] = b[j] != 0 ? (n < n ? b[(i * j) % m] : b[i]) / b[j] : 0;
#pragma endscop
}
int main(void) {
    int b[9] = {7, 0, 3, 1, 9, 0, 2, 5, 4}, out[63];
    k(7, 9, b, out);
    for (int i = 0; i < 63; i++) printf("%d ", out[i]);
}
