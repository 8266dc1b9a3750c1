void prefix_sum(const float *in, float *out, int n) {
    float total = 0;
    for (int i = 0; i < n; i++) {
        total += in[i];
        out[i] = total;
    }
}
