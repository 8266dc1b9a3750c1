/* Pure functions of the file, one declared pure, and a global that one of them reads. */
// options: --pure counted
// branches: 10
#include "check.h"
#include <stdlib.h>
static double gain = 0.5;
static const double weights[2] = {0.25, 0.75};
static int least(int a, int b) { return a < b ? a : b; }
static double shape(double x, int power) {
    double result = gain;
    while (power-- > 0)
        result *= x * weights[power % 2];
    return result;
}
static double counted(double x) {
    static long calls;
    calls++;
    return x / 4;
}
void run(int n, double *out, const double *in) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < least(n, i + 3); j++)
            out[i] = counted(out[i]) + shape(in[abs(i - j)], j % 3);
#pragma endscop
}
double in[30], out[30];
int main(void) {
    FILL(double, in, 30);
    run(29, out, in);
    run(1, &gain, in);
    show("out", out, sizeof out), show("gain", &gain, sizeof gain);
}
