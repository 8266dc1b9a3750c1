/* LU factorisation with partial pivoting, a panel of columns at a time. The choice of a pivot depends
   on data, so the regions are the two updates that follow each panel. They hold nearly all the work. */
enum { PANEL = 64 };

static void solve_rows(int n, int first, int end, double A[n][n]) {
#pragma scop
    for (int k = first; k < end; k++)
        for (int i = k + 1; i < end; i++)
            for (int j = end; j < n; j++)
                A[i][j] -= A[i][k] * A[k][j];
#pragma endscop
}

static void update_rest(int n, int first, int end, double A[n][n]) {
#pragma scop
    for (int k = first; k < end; k++)
        for (int i = end; i < n; i++)
            for (int j = end; j < n; j++)
                A[i][j] -= A[i][k] * A[k][j];
#pragma endscop
}

void lu_pivot(int n, double A[n][n], int *pivots) {
    for (int first = 0; first < n; first += PANEL) {
        int end = first + PANEL < n ? first + PANEL : n;
        for (int k = first; k < end; k++) {
            int best = k;
            for (int i = k + 1; i < n; i++)
                if (__builtin_fabs(A[i][k]) > __builtin_fabs(A[best][k]))
                    best = i;
            pivots[k] = best;
            for (int j = 0; j < n; j++) {
                double held = A[k][j];
                A[k][j] = A[best][j];
                A[best][j] = held;
            }
            for (int i = k + 1; i < n; i++) {
                double factor = A[i][k] /= A[k][k];
                for (int j = k + 1; j < end; j++)
                    A[i][j] -= factor * A[k][j];
            }
        }
        solve_rows(n, first, end, A);
        update_rest(n, first, end, A);
    }
}
