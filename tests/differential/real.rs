//! The forms of real programs, in the notation of the hazards in `program`, and the functions that they call.

pub const HELPERS: &str = r#"
#include <assert.h>
struct view { const double *data; int stride, rim; };
static double pixel(struct view of, int row, int column) {
    assert(row >= 0);
    if (row < of.rim || column < of.rim) return 0.5;
    return of.data[row * of.stride + column];
}
static double *line(double *start, int stride, int row) { return start + row * stride; }
static void blend(double *to, const double *from, int count) { while (count-- > 0) *to++ += *from++ / 4; }
static void accumulate(double *sum, double value) { if (value > 1.5) return; *sum = *sum / 2 + value; }
static struct cell turned(struct cell c, double by) { struct cell d = {.y = c.x}; d.x = c.y * by; return d; }
static int first_above(const double *row, double bar) {
    for (int at = 0; at < 4; at++) if (row[at] > bar) return at;
    return -1;
}
static int around(int at, int period) { return (at + period) % period; }
static double corner(int at) { return G[at][at]; }
static double biased(const double *bias, int at) { return bias ? bias[at] : 0.25; }
static void exchange(double **a, double **b) { double *spare = *a; *a = *b; *b = spare; }
"#;

pub const INLINED: &[&str] = &[
    "$T += pixel((struct view){flat, ld, 31}, $P, $Q) / 4;",
    "line(flat, ld, $P)[$Q] += $E / 2;",
    "blend(&R[$P][$Q - 9], v + $Q - 9, n);",
    "accumulate(&$T, $E);",
    "{ double x$N = 1; accumulate(&x$N, $E); $T = x$N; }",
    "cells[$P] = turned(cells[$Q], $E / 2);",
    "{ struct cell c$N[2] = {cells[$P]}; c$N[1].y = $E; cells[$Q] = $F > 1 ? c$N[0] : c$N[1]; }",
    "$T += first_above(&R[$P][$Q], 1.5);",
    "memset(&R[$P][$Q - 9], 0, n * sizeof(double));",
    "memcpy(&R[$P][$Q - 9], G[$Q] + 30, sizeof **G * m);",
    "{ double t$N[3]; memset(t$N, 0, sizeof t$N); t$N[sizeof t$N / sizeof *t$N - 1] = $E; $T += t$N[2] / 4 + t$N[0]; }",
    "G[$P][$Q] = corner($Q) / 2 + biased(0, $P) + biased(v, $P) / 4;",
    "if ($E > -1e300 || $E != $E) $T += 0.25; else *(int *)0 = 0;",
    "{ if (n < 0 || $E == 1e299) __builtin_trap(); $T = $F; }",
    "memmove(v + $P - 9, v + $Q - 9, n * sizeof *v);",
];

/// `cursor`, `other` and `next` are declared before the region and read after it.
pub const MOVING: &[&str] = &[
    "{ double *p$N = R[$P] + 20; for (const double *q = v + 30, *end = q + n; q < end; q++) *p$N++ += *q / 4; }",
    "{ double *p$N = flat + $P * ld; int left = n + 1; do { *p$N += $E / 4; p$N += 2; } while (--left); }",
    "*cursor++ += $E / 4;",
    "{ cursor[0] += $E / 4; cursor += 2; }",
    "if ($E > 1) *cursor++ = $F;",
    "flat[next++] += $E / 4;",
    "{ double *a = R[$P], *b = v; for (int t = 0; t < n; t++) { a[$Q] += b[$Q] / 4; exchange(&a, &b); } a[$P] += 1; }",
    "{ double *b = v, *c = flat; other = R[$P]; for (size_t t = 0; t < m; t++) { other[$Q] += b[$Q] / 4 - c[$P] / 4; double *spare = other; other = b; b = c; c = spare; } }",
    "{ double *p$N = $P % 2 ? v : R[$Q]; p$N[$Q] += $E / 4; }",
    "{ double *p$N = $E > 1 ? v : flat; p$N[$Q] += $F / 4; }",
    "{ other = v; for (int t = 0; t < n; t++) { other[$P] += $E / 4; other = R[t + 30]; } }",
    "((int *)u[$P])[$Q] += 3;",
    "((double *)((char *)flat + $P * (ld * sizeof(double))))[$Q] += $E / 4;",
];

pub const COUNTED: &[&str] = &[
    "for (int e = 0; e < n; e++) R[$P][30 + e] += R[$Q][30 + (e + 1) % n] / 4 - flat[(30 + around(e - 1, n)) * ld + $Q] / 4;",
    "for (int b = 0; b < n; b += ld / 27 + 1) for (int e = b; e < least(n, b + ld / 27 + 1); e++) R[$P][e + 30] += $E / 4;",
    "for (size_t b = 0; b < m; b += n + 1) v[b + 30] += $E / 4;",
    "{ int e = 0; for (; e + 2 <= n; e += 2) R[$P][e + 30] += $E / 4; while (e < n) v[30 + e++] /= 2; }",
    "{ size_t left = m; while (left--) R[$P][left + 30] += $E / 4; }",
    "for (size_t left = m; left > 0 && left--;) R[$P][left + 30] += R[$Q][left + 31] / 4;",
    "{ double *p$N = R[$P] + 20; unsigned left = m; while (left--) *p$N++ += $E / 4; *p$N /= 2; }",
    "{ int last = 0; for (int e = 1; e < n; last = e++) R[$P][e + 30] += R[$Q][last + 30] / 4; }",
    "{ double x$N = $E; while (x$N > 0.25 && x$N < 9) x$N /= 2; $T = x$N; }",
    "for (int e = 0; e < n; e++) { if (R[$P][e + 30] > 1.5) break; $T += 0.25; }",
    "for (int e = order[$P]; e < order[$P + 1]; e++) $T += v[e + 30] / 8;",
    "switch (order[$P] % 4) { case 0: $T += 1; case 1: $T /= 2; break; case 3: break; default: $T = $E; }",
    "switch ($P % 3) { case 1: if ($E > 1) break; default: $T += $F / 4; }",
    "{ const int size = 2; double x$N[size]; x$N[0] = $E; x$N[size - 1] = $F; $T = ({ double d = x$N[0] - x$N[1]; d * d / 4; }); }",
];
