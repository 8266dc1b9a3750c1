/* A padded three-dimensional grid in a flat array, a vector with a run-time stride, and rows that spill over. */
// branches: 10101
#include "check.h"
void sweep(size_t nx, size_t ny, size_t nz, size_t pad, float *grid) {
#pragma scop
    for (size_t x = 1; x < nx; x++)
        for (size_t y = 1; y < ny; y++)
            for (size_t z = 0; z < nz; z++)
                grid[(x * ny + y) * pad + z] += grid[((x - 1) * ny + y) * pad + z] / 2 + grid[(x * ny + y - 1) * pad + z] / 4;
#pragma endscop
}
void axpy(int n, int inc, const float *x, float *y) {
#pragma scop
    for (int i = 0; i < n; i++)
        y[i * inc] = y[i * inc] / 2 + x[i];
#pragma endscop
}
void mirror(int n, float *m) {
#pragma scop
    for (int i = 0; i < n - 1; i++)
        for (int j = 0; j < n; j++)
            m[i * n + n - 1 - j] += m[i * n + j + n];
#pragma endscop
}
float grid[1000], x[30];
int main(void) {
    FILL(float, grid, 1000);
    FILL(float, x, 30);
    sweep(7, 6, 9, 10, grid), sweep(7, 6, 9, 4, grid), axpy(29, 3, x, grid), axpy(29, 0, x, grid), mirror(13, grid);
    show("grid", grid, sizeof grid);
}
