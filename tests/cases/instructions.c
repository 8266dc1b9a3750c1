/* Regions whose variables reach a nested function in every way that there is. */
#include <stdio.h>

enum { N = 70 };
struct view { int length; float *data; float factor; };
static int starts[N + 1], columns[3 * N];
static float x[N], y[N], values[3 * N], grid[N][N], total;

/* Arrays of variable length, a temporary and a counter that is read afterwards. */
static int smooth(int n, int m, float a[n][m]) {
  float row[m], t;
  int i, j;
#pragma scop
  for (j = 0; j < m; j++) row[j] = 0.5f;
  for (i = 1; i < n; i++)
    for (j = 0; j < m; j++) {
      t = a[i - 1][j] * 0.3f + row[j];
      a[i][j] = a[i][j] * 0.7f + t;
    }
#pragma endscop
  return i;
}

/* A struct, a global sum, a flag that may stay as it is, and a pointer that moves. */
static int scale(register struct view view, float *out) {
  register int is_large = 0;
  float *first = out;
#pragma scop
  for (int i = 0; i < view.length; i++) {
    *out++ = view.data[i] * view.factor + sizeof(struct view);
    total += view.data[i];
    if (view.data[i] > 1e9f) is_large = 1;
  }
#pragma endscop
  return is_large + (int)(out - first);
}

/* Trip counts that are data, in static arrays. */
static void sparse(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int k = starts[i]; k < starts[i + 1]; k++) y[i] += values[k] * x[columns[k]];
#pragma endscop
}

/* Each thread has its own variables. */
static void rows(int n) {
#pragma omp parallel for default(none) shared(grid, n)
  for (int i = 0; i < n; i++) {
    float own[n], weight = 0.01f * (float)i, sum = 0;
#pragma scop
    for (int j = 0; j < n; j++) own[j] = grid[i][j] * weight + 0.3f;
    for (int j = 0; j < n; j++) sum += own[j];
#pragma endscop
    grid[i][0] = sum;
  }
}

/* A private array and a reduction, in clauses. */
static long count(int n) {
  float pair[2];
  long sum = 0;
#pragma scop
#pragma omp parallel for private(pair) reduction(+ : sum) if (n > 8)
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < 2; k++) pair[k] = grid[i][k] * 9.1f + 1;
    x[i] = pair[0] + pair[1];
    sum += columns[i];
  }
#pragma endscop
  return sum;
}

int main(void) {
  struct view view = {N, x, 1.7f};
  for (int i = 0; i < N * N; i++) grid[i / N][i % N] = (float)(i % 23) / 7;
  for (int i = 0; i < 3 * N; i++) values[i] = (float)i / 9, columns[i] = i * 7 % N;
  for (int i = 0; i < N; i++) x[i] = (float)i / 3, starts[i + 1] = starts[i] + 2 + i % 2;
  printf("%d\n", smooth(N, N, grid));
  printf("%d\n", scale(view, y));
  sparse(N);
  rows(N);
  printf("%ld %a\n", count(N), total);
  for (int i = 0; i < N; i++) printf("%a %a %a %a\n", x[i], y[i], grid[i][0], grid[i][i]);
  return 0;
}
