#include <emmintrin.h>

/* check halves: r double in 4*n; w double out 8*n; n */
void halves(const double *in, double *out, int n) {
    for (int i = 0; i < n; i++, in += 4) {
        __m128d a = _mm_loadr_pd(in), b = _mm_loadh_pd(_mm_load_sd(in + 3), &in[2]), c = _mm_load1_pd(in + 1);
        _mm_storer_pd(out + 8 * i, _mm_add_pd(a, b));
        _mm_stream_pd(out + 8 * i + 2, _mm_shuffle_pd(a, c, 1));
        _mm_store1_pd(out + 8 * i + 4, b);
        _mm_storeh_pd(out + 8 * i + 6, _mm_loadl_pd(b, in));
        _mm_store_sd(out + 8 * i + 7, c);
    }
}

/* check image: r float in 4*n*m; w float out 4*n*m; 4*n; m */
void image(const float *in, float *out, int width, int height) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x += 4)
            _mm_store_ps(out + x + y * width, _mm_sqrt_ps(_mm_load_ps(&in[x + y * width])));
}

/* check casts: r float in 4*n; w float out 4*n; n */
float casts(const float *in, float *out, int n) {
    const __m128 *from = (const __m128 *)__builtin_assume_aligned(in, 16);
    __m128 *to = (__m128 *)out, total = _mm_setzero_ps();
    for (int i = 0; i < n; i++)
        total += *to++ = _mm_loadl_pi(from[i], (const __m64 *)(in + 4 * i + 2));
    return total[0] + total[3];
}

/* check shorts: r short in 8*n; w short out 8*n; n */
void shorts(const short *in, short *out, int n) {
    for (int i = 0; i < 8 * n; i += 8) {
        __m128i v = _mm_adds_epi16(_mm_load_si128((const __m128i *)(in + i)), _mm_loadl_epi64((const void *)(in + i + 4)));
        _mm_storeu_si128((__m128i *)(out + i), v);
    }
}
