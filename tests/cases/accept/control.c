/* continue, a loop under a branch on data, a remainder loop, shadowing, and declarations used later. */
// branches: 11
#include "check.h"
enum { BLOCK = 4 };
double a[24][24], v[24];
void run(int n) {
    int j = -1;
#pragma scop
    int i;
    double total = 0;
    for (i = 0; i + BLOCK <= n; i += BLOCK)
        for (int k = i; k != i + BLOCK; ++k) {
            const double pair[2] = {v[k], 2};
            if (k == 5)
                continue;
            if (pair[0] < 0.5)
                continue;
            else if (pair[0] > 2)
                for (j = 0; j <= k; j++)
                    a[k][j] *= pair[1];
            total += a[k][0];;
        }
    for (; i < n; i++)
        for (int i = 0; i < 3; i++)
            v[i] = a[i][i] = v[i + 1] + i;
#pragma endscop
    printf("%d %d %a\n", i, j, total);
}
int main(void) {
    FILL(double, a, 576);
    FILL(double, v, 24);
    run(23), run(8);
    show("a", a, sizeof a), show("v", v, sizeof v);
}
