/* The table of edit distances between the prefixes of two sequences. Row 0 and column 0 are given. */
#define LEAST(a, b) ((a) < (b) ? (a) : (b))

void align(int n, int m, const int *first, const int *second, int cost[n + 1][m + 1]) {
#pragma scop
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= m; j++)
            cost[i][j] = LEAST(LEAST(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + (first[i - 1] != second[j - 1]));
#pragma endscop
}
