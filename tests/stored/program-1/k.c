#include <stdio.h>
enum { N = 1000 };
static unsigned char a[N * N], b[N * N];
static void blend(int rows, int columns, const unsigned char *from, unsigned char *to) {
  for (int j = 0; j < columns; j++)
    for (int i = 0; i < rows; i++) to[i * columns + j] += from[i * columns + j] / 2;
}
int main(void) {
  for (int i = 0; i < N * N; i++) a[i] = i * 7;
  for (int round = 0; round < 40; round++) blend(N, N, a, b);
  printf("%d %d\n", b[5], b[N * N - 3]);
}
