#include <xmmintrin.h>

/* out = matrix * in */
void mvm_sse(const float *matrix, const float *in, float *out, int width, int height) {
    for (int y = 0; y < height; y++) {
        const float *row = matrix + y * width;
        __m128 sums = _mm_setzero_ps();
        for (int x = 0; x + 4 <= width; x += 4)
            sums = _mm_add_ps(sums, _mm_mul_ps(_mm_loadu_ps(row + x), _mm_loadu_ps(in + x)));
        sums = _mm_add_ps(sums, _mm_movehl_ps(sums, sums));
        sums = _mm_add_ss(sums, _mm_shuffle_ps(sums, sums, _MM_SHUFFLE(1, 1, 1, 1)));
        for (int x = width & ~3; x < width; x++)
            sums = _mm_add_ss(sums, _mm_mul_ss(_mm_load_ss(row + x), _mm_load_ss(in + x)));
        _mm_store_ss(out + y, sums);
    }
}
