/* A 3x3 convolution of an n-by-n image, through a scalar accumulator. */
void edge(int n, int image[n][n], int mask[3][3], int out[n][n], int scale) {
    int sum;
#pragma scop
    for (int row = 0; row < n - 2; row++)
        for (int col = 0; col < n - 2; col++) {
            sum = 0;
            for (int i = 0; i < 3; i++)
                for (int j = 0; j < 3; j++)
                    sum += image[row + i][col + j] * mask[i][j];
            out[row + 1][col + 1] = sum / scale;
        }
#pragma endscop
}
