/* A normalised lattice filter. Each stage rotates the forward signal and the stage's delayed
   backward signal by its angle; the output is a weighted sum of the backward signals. */
void latnrm(int n, int order, const float *in, float *out, const float *sine, const float *cosine,
            const float *weight, float *state) {
    float forward, left, right, backward, sum;
#pragma scop
    for (int t = 0; t < n; t++) {
        forward = in[t];
        for (int s = 1; s < order; s++) {
            left = forward;
            right = state[s];
            backward = sine[s] * left + cosine[s] * right;
            forward = cosine[s] * left - sine[s] * right;
            state[s - 1] = backward / 2;
            forward /= 2;
        }
        state[order - 1] = forward;
        sum = 0;
        for (int s = 0; s < order; s++)
            sum += weight[s] * state[s];
        out[t] = sum;
    }
#pragma endscop
}
