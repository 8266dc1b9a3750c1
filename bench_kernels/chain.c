/* The cheapest way to join each run of neighbouring items, two runs at a time. The table starts with
   an upper bound for each run. */
void chain(int n, int best[n][n], int price[n][n]) {
#pragma scop
    for (int from = n - 2; from >= 0; from--)
        for (int to = from + 1; to < n; to++) {
            for (int cut = from; cut < to; cut++)
                best[from][to] = best[from][cut] + best[cut + 1][to] < best[from][to] ? best[from][cut] + best[cut + 1][to] : best[from][to];
            best[from][to] += price[from][to];
        }
#pragma endscop
}
