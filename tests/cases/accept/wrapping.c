/* Counters and bounds that wrap for some sizes. */
// branches: 101011
#include "check.h"
#include <limits.h>
double a[300], b[300];
void narrow(int n) {
#pragma scop
    for (int i = 0; i < n; i++)
        a[(unsigned char)(i + 200)] += b[i] + a[i];
#pragma endscop
}
void below(unsigned n) {
#pragma scop
    for (unsigned i = 0; i < 20; i++)
        if (i < n - 5)
            a[i] += a[i + 1];
#pragma endscop
}
void top(int last) {
#pragma scop
    for (int i = last - 9; i < last; i++)
        for (unsigned char c = 0; c < 9; c++)
            b[c] = b[c] / 2 + (i - last) + (unsigned char)(c - 4) + (c - 4u) % 7;
#pragma endscop
}
void down(size_t n) {
    size_t i;
#pragma scop
    for (i = n; i-- > 0;)
        a[i] += a[i + 1];
#pragma endscop
    printf("%zu\n", i);
}
int main(void) {
    FILL(double, a, 300);
    FILL(double, b, 300);
    narrow(50), narrow(90), below(12), below(2), top(INT_MAX), down(30);
    show("a", a, sizeof a), show("b", b, sizeof b);
}
