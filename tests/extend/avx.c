#include <immintrin.h>

/* check masked: r float in n; w float out n; n */
__attribute__((target("avx"))) void masked(const float *in, float *out, int n) {
    static const int masks[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    int i = 0;
    for (; i + 8 <= n; i += 8)
        _mm256_store_ps(out + i, _mm256_add_ps(_mm256_load_ps(in + i), _mm256_broadcast_ss(in + i + 1)));
    __m256i mask = _mm256_loadu_si256((const __m256i *)(masks + 8 - (n - i)));
    _mm256_maskstore_ps(out + i, mask, _mm256_sqrt_ps(_mm256_maskload_ps(in + i, mask)));
}
