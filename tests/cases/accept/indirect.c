/* Indirect reads and writes through pointers, once into the array being read. */
// branches: 10
#include "check.h"
void scatter(int n, const int *index, const double *x, double *y, double *z) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            int to = index[j];
            y[to] += x[index[i]] / 8;
            z[i] = z[i] / 2 + x[j];
        }
#pragma endscop
}
double x[40], y[40], z[40];
int order[20];
int main(void) {
    FILL(double, x, 40);
    for (int i = 0; i < 20; i++)
        order[i] = i * i % 37;
    scatter(19, order, x, y, z);
    scatter(19, order, x, x + 3, z);
    show("x", x, sizeof x), show("y", y, sizeof y), show("z", z, sizeof z);
}
