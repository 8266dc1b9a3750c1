/* `p->length` is first read in a loop that may be empty, and then outside it. It is one stride all the same. */
// branches: 1
#include <stdio.h>
struct shape { int rows, length; };
void k(const struct shape *p, int last, float *a, float *first) {
#pragma scop
    for (int h = 0; h < p->rows; h++) {
        float *row = a + h * p->length;
        for (int t = 0; t <= last; t++) row[t] += t;
        first[h] = row[0] * 2;
    }
#pragma endscop
}
int main(void) {
    static float a[5 * 9] = {1, 2}, first[5];
    k(&(struct shape){5, 9}, 6, a, first);
    for (int i = 0; i < 45; i++) printf("%g %g ", a[i], first[i / 9]);
}
