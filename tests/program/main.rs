//! Whole programs: `survey`, `tune --hot` and patches.

#[path = "../common/mod.rs"]
mod common;
mod hot;
mod patch;
mod survey;

use common::Scratch;

/// Every start of it adds a byte to the file `starts`.
const MAIN: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include "kernels.h"
enum { N = 512 };
static unsigned char a[N * N], b[N * N], c[N * N];
int main(int argc, char **argv) {
  FILE *starts = fopen("starts", "a");
  fputc('.', starts), fclose(starts);
  for (int i = 0; i < N * N; i++) a[i] = i * 7 + i / 5;
  for (int round = 0; round < (argc > 1 ? atoi(argv[1]) : 24); round++) {
    blend(N, N, a, b);
    blend(2, 3, a, c);
    if (round % 8 == 0) blend(N / 2, N, c, c + 1);
    climb(N, b, a);
  }
  unsigned hash = 0;
  for (int i = 0; i < N * N; i++) hash = hash * 31 + a[i] + b[i] + c[i];
  printf("hash %u from %s\n", hash, __FILE__);
  report();
  return 0;
}
"#;
/// Both kernels walk down the columns, so that nearly any candidate is many times faster.
const KERNELS: &str = r#"#include <stdio.h>
#include "kernels.h"
void blend(int rows, int columns, const unsigned char *from, unsigned char *to) {
  for (int j = 0; j < columns; j++)
    for (int i = 0; i < rows; i++) to[i * columns + j] += from[i * columns + j] / 2; // Half of it.
}
void report(void) { printf("done\n"); }
"#;
const HEADER: &str = r#"void blend(int rows, int columns, const unsigned char *from, unsigned char *to);
void report(void);
static inline void climb(int n, const unsigned char *from, unsigned char *to) {
  for (int j = 0; j < n; j++)
    for (int i = 1; i < n; i++) to[i * n + j] = to[(i - 1) * n + j] ^ from[i * n + j];
}
"#;

fn program() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("main.c", MAIN);
    scratch.write("src/kernels.c", KERNELS);
    scratch.write("my headers/kernels.h", HEADER);
    scratch
}

fn apply_patch(scratch: &Scratch, patch: &str) {
    Scratch::finish(scratch.command("patch").args(["-p1", "--batch", "-i", patch])).ok();
}
