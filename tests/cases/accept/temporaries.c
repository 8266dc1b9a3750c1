/* Scalars and a scratch array: private, live afterwards, and written only under a condition. */
// branches: 111
#include "check.h"
double a[21][21], b[21][21], scratch[21], kept;
void run(int n) {
    double sum = -1, swap;
    int index = -1;
#pragma scop
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i][k] * b[k][j];
            scratch[j] = sum / 64;
        }
        for (int j = 0; j < n; j++) {
            index = n - 1 - j;
            swap = scratch[index];
            a[i][j] = swap * swap / 8;
        }
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            if (b[i][j] > 2)
                kept = b[i][j];
            b[i][j] = kept;
        }
#pragma endscop
    printf("%a %a %d\n", sum, kept, index);
}
int main(void) {
    FILL(double, a, 441);
    FILL(double, b, 441);
    run(21), run(1), run(9);
    show("a", a, sizeof a), show("b", b, sizeof b), show("scratch", scratch, sizeof scratch);
}
