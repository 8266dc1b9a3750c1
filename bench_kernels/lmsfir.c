/* An adaptive FIR filter. After each sample the least-mean-squares rule moves every tap against
   the gradient of the squared error. */
void lmsfir(int n, int taps, float gain, const float *in, const float *wanted, float *out, float *tap) {
    float sum, error, step;
#pragma scop
    for (int t = 0; t < n; t++) {
        sum = 0;
        for (int k = 0; k < taps; k++)
            sum += tap[k] * in[t + k];
        out[t] = sum;
        error = wanted[t] - sum;
        step = error * gain / taps / 4;
        for (int k = 0; k < taps; k++)
            tap[k] += step * in[t + k];
    }
#pragma endscop
}
