/* A finite impulse response filter. */
void fir(int n, int taps, const float *in, const float *tap, float *out) {
#pragma scop
    for (int t = 0; t < n; t++) {
        float sum = 0;
        for (int k = 0; k < taps; k++)
            sum += tap[k] * in[t + k];
        out[t] = sum;
    }
#pragma endscop
}
