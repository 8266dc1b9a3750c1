#include <stdio.h>
enum { N = 1000 };
static unsigned char a[N * N], b[N * N];
static void blend(int rows, int columns, const unsigned char *from, unsigned char *to) {
  /* polyseek: the new loops run where they are proven right, and the original ones otherwise.
     schedule("S0: (i, j)")
     vectorize(0, 2, 8)
     align(0, 2) */
#if defined char || defined columns || defined from || defined int || defined rows || defined short \
   || defined to || defined unsigned
#define ps_changed
#endif
#ifdef ps_changed
  {
#ifdef POLYSEEK_TRACE
  POLYSEEK_TRACE(0);
#endif
#else
#define ps_min(a, b) ((a) < (b) ? (a) : (b))
#define ps_max(a, b) ((a) > (b) ? (a) : (b))
#define ps_address(p, i) (long)((__UINTPTR_TYPE__)(p) + (__UINTPTR_TYPE__)(i) * sizeof *(p))
#define ps_is(x, type) __builtin_types_compatible_p(__typeof__(x), type)
#define ps_short _Pragma("GCC unroll 1")
#define ps_scalar __asm__("" :)
#define ps_short8_from_unsigned_char(x) __builtin_convertvector(x, ps_short8)
#define ps_int4_from_unsigned_char(x) __builtin_convertvector(__builtin_convertvector(x, short __attribute__((__vector_size__(8)))), ps_int4)
#define ps_unsigned_char8_from_short(x) __builtin_convertvector(x, ps_unsigned_char8)
#define ps_unsigned_char4_from_int(x) __builtin_convertvector(__builtin_convertvector(x, short __attribute__((__vector_size__(8)))), ps_unsigned_char4)
  {
    const long columns_ = columns;
    const long rows_ = rows;
    typedef unsigned char ps_unsigned_char4 __attribute__((__vector_size__(4), __aligned__(1)));
    typedef unsigned char ps_unsigned_char8 __attribute__((__vector_size__(8), __aligned__(1)));
    typedef short ps_short8 __attribute__((__vector_size__(16), __aligned__(2)));
    typedef int ps_int4 __attribute__((__vector_size__(16), __aligned__(4)));
    int ps_fast = ps_is(columns, int) && ps_is(from[0], unsigned char) && ps_is(rows, int)
        && ps_is(to[0], unsigned char) && columns_ >= 1 && rows_ >= 1 && columns_ >= 0;
    if (ps_fast) {
      const long to_start = ps_address(to, 0), to_end = ps_address(to, columns_ + (rows_ - 1) * columns_);
      const long from_start = ps_address(from, 0), from_end = ps_address(from, columns_ + (rows_ - 1) * columns_);
      ps_fast &= ((to_end <= from_start || from_end <= to_start) || (to_start < to_end && from_start < from_end && ps_address(to, 0) == ps_address(from, 0) && ps_is(to[0], __typeof__(from[0]))));
    }
#ifdef POLYSEEK_TRACE
    POLYSEEK_TRACE(ps_fast);
#endif
    if (__builtin_expect(ps_fast, 1)) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Waggressive-loop-optimizations"
#endif
      for (long i = 0; i < rows_; i++) {
        if (columns_ >= 1) {
          const long gap = (long)(-(__UINTPTR_TYPE__)&to[i * columns_] / sizeof to[i * columns_] % 8);
          {
            const long j_from = 0;
            const long j_to = ps_max(columns_ - 1, j_from - 1);
            const long j_aligned = ps_min(gap + j_from, j_to + 1);
            const long j_rest = j_to - (j_to - j_aligned + 1) % 8 + 1;
            const long j_rest2 = j_to - (j_to - j_rest + 1) % 4 + 1;
            ps_short
            for (long j = j_from; j < j_aligned; j++) {
              ps_scalar;
              to[j + i * columns_] += from[j + i * columns_] / 2;
            }
            for (long j = j_aligned; j < j_rest; j += 8)
              *(ps_unsigned_char8 *)&to[j + i * columns_] = (*(const ps_unsigned_char8 *)&to[j + i * columns_] + ps_unsigned_char8_from_short((ps_short8_from_unsigned_char(*(const ps_unsigned_char8 *)&from[j + i * columns_]) / (short)2)));
            ps_short
            for (long j = j_rest; j < j_rest2; j += 4)
              *(ps_unsigned_char4 *)&to[j + i * columns_] = (*(const ps_unsigned_char4 *)&to[j + i * columns_] + ps_unsigned_char4_from_int((ps_int4_from_unsigned_char(*(const ps_unsigned_char4 *)&from[j + i * columns_]) / (int)2)));
            ps_short
            for (long j = j_rest2; j <= j_to; j++) {
              ps_scalar;
              to[j + i * columns_] += from[j + i * columns_] / 2;
            }
          }
        }
      }
#pragma GCC diagnostic pop
    } else {
#endif
  for (int j = 0; j < columns; j++)
    for (int i = 0; i < rows; i++) to[i * columns + j] += from[i * columns + j] / 2;
#ifdef ps_changed
  }
#else
    }
  }
#undef ps_min
#undef ps_max
#undef ps_address
#undef ps_is
#undef ps_short
#undef ps_scalar
#undef ps_short8_from_unsigned_char
#undef ps_int4_from_unsigned_char
#undef ps_unsigned_char8_from_short
#undef ps_unsigned_char4_from_int
#endif
#undef ps_changed
}
int main(void) {
  for (int i = 0; i < N * N; i++) a[i] = i * 7;
  for (int round = 0; round < 40; round++) blend(N, N, a, b);
  printf("%d %d\n", b[5], b[N * N - 3]);
}
