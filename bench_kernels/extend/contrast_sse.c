#include <xmmintrin.h>

/* Stretches an image's values about one half. Both arrays are aligned to 16 bytes. */
void contrast_sse(const float *in, float *out, int width, int height, float gain) {
    const __m128 half = _mm_set1_ps(0.5f), gains = _mm_set1_ps(gain);
    int count = width * height, i;
    for (i = 0; i + 4 <= count; i += 4)
        _mm_store_ps(out + i, _mm_add_ps(_mm_mul_ps(_mm_sub_ps(_mm_load_ps(in + i), half), gains), half));
    for (; i < count; i++)
        out[i] = (in[i] - 0.5f) * gain + 0.5f;
}
