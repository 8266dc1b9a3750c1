/* 19683 schedules in [-1, 1], 912 legal, 76 on iterators. The bounds are inclusive. */
void matmult(int n, double A[n + 1][n + 1], double B[n + 1][n + 1], double C[n + 1][n + 1]) {
/* polyseek: the new loops run where they are proven right, and the original ones otherwise.
       schedule("S0: (0)",
                "S1: (k + 1)") */
#define ps_address(p, i) ((__UINTPTR_TYPE__)(p) + (__UINTPTR_TYPE__)(i) * sizeof *(p))
#define ps_length(row) (ps_array(row) ? (long)(sizeof(row) / sizeof((row)[0])) : 0)
#define ps_array(x) !ps_is(x, __typeof__(&(x)[0]))
#define ps_is(x, type) __builtin_types_compatible_p(__typeof__(x), type)
#ifdef __clang__
#define ps_independent
#else
#define ps_independent _Pragma("GCC ivdep")
#endif
    {
      const long n_ = n;
      int ps_fast = ps_is(n, int) && n_ >= 0 && n_ <= 2147483646 && n_ < ps_length(C[0])
          && n_ < ps_length(A[0]) && n_ < ps_length(B[0]);
      if (ps_fast) {
        const __UINTPTR_TYPE__ C_start = ps_address(C, 0), C_end = ps_address(C, n_ + 1);
        const __UINTPTR_TYPE__ A_start = ps_address(A, 0), A_end = ps_address(A, n_ + 1);
        const __UINTPTR_TYPE__ B_start = ps_address(B, 0), B_end = ps_address(B, n_ + 1);
        ps_fast = (C_end <= A_start || A_end <= C_start) && (C_end <= B_start || B_end <= C_start);
      }
#ifdef POLYSEEK_TRACE
      POLYSEEK_TRACE(ps_fast);
#endif
      if (ps_fast) {
        for (long i = 0; i <= n_; i++) {
          ps_independent
          for (long j = 0; j <= n_; j++)
            C[i][j] = 0;
        }
        for (long t0 = 1; t0 <= n_ + 1; t0++)
          for (long i = 0; i <= n_; i++) {
            ps_independent
            for (long j = 0; j <= n_; j++)
              C[i][j] += A[i][t0 - 1] * B[t0 - 1][j];
          }
      } else {
    for (int i = 0; i <= n; i++)
        for (int j = 0; j <= n; j++) {
            C[i][j] = 0;
            for (int k = 0; k <= n; k++)
                C[i][j] += A[i][k] * B[k][j];
        }
      }
    }
#undef ps_address
#undef ps_length
#undef ps_array
#undef ps_is
#undef ps_independent
}
