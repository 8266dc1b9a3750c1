/* A 3x3 convolution layer of a neural network, with the channels outermost. */
void convolve(int size, int inputs, int outputs, float in[inputs][size + 2][size + 2],
              float weight[outputs][inputs][3][3], float out[outputs][size][size]) {
#pragma scop
    for (int o = 0; o < outputs; o++)
        for (int y = 0; y < size; y++)
            for (int x = 0; x < size; x++)
                for (int c = 0; c < inputs; c++)
                    for (int dy = 0; dy < 3; dy++)
                        for (int dx = 0; dx < 3; dx++)
                            out[o][y][x] += weight[o][c][dy][dx] * in[c][y + dy][x + dx];
#pragma endscop
}
