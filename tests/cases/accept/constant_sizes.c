// branches: 1
/* A region with no parameter at all, whose two statements must stay in one loop. */
#include <stdio.h>

static double a[12][12], c[12][12];

int main(void) {
#pragma scop
    for (int j = 1; j <= 10; j++)
        for (int i = 1; i <= 9; i++) {
            a[i][j] = i + 0.5 * j;
            c[i][j] = a[10 - i][j] + c[i][j - 1];
        }
#pragma endscop
    for (int at = 0; at < 144; at++)
        printf("%a\n", c[at / 12][at % 12]);
    return 0;
}
