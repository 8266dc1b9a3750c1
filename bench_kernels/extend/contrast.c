/* Stretches an image's values about one half. */
void contrast(const float *in, float *out, int width, int height, float gain) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            out[x + width * y] = (in[x + width * y] - 0.5f) * gain + 0.5f;
}
