/* Explicit diffusion on a square grid, two steps at a time so that the grids need not swap. */
void diffuse(int steps, int n, float now[n][n], float next[n][n]) {
#pragma scop
    for (int t = 0; t < steps; t += 2) {
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                next[y][x] = 0.5f * now[y][x] + 0.125f * (now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1]);
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                now[y][x] = 0.5f * next[y][x] + 0.125f * (next[y - 1][x] + next[y + 1][x] + next[y][x - 1] + next[y][x + 1]);
    }
#pragma endscop
}
