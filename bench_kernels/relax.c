/* Successive over-relaxation for Poisson's equation. Each point waits for its left neighbour. */
void relax(int steps, int n, double u[n][n], double source[n][n]) {
#pragma scop
    for (int t = 0; t < steps; t++)
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                u[y][x] = 0.375 * (u[y][x - 1] + u[y - 1][x] + u[y][x + 1] + u[y + 1][x] - source[y][x]) - 0.5 * u[y][x];
#pragma endscop
}
