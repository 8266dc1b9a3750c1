/* A 3x3 binomial blur. It leaves the border alone. */
void filter(const float *in, float *out, int width, int height) {
#pragma scop
    for (int y = 1; y < height - 1; y++)
        for (int x = 1; x < width - 1; x++) {
            float above = in[x - 1 + width * (y - 1)] + 2 * in[x + width * (y - 1)] + in[x + 1 + width * (y - 1)];
            float level = in[x - 1 + width * y] + 2 * in[x + width * y] + in[x + 1 + width * y];
            float below = in[x - 1 + width * (y + 1)] + 2 * in[x + width * (y + 1)] + in[x + 1 + width * (y + 1)];
            out[x + width * y] = (above + 2 * level + below) * 0.0625f;
        }
#pragma endscop
}
