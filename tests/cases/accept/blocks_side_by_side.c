/* Rows come in blocks of 4, and `out` starts just where the last block of `in` ends. They do not overlap. */
// branches: 1
#include <stdio.h>
void k(int rows, int length, const float *in, float *out) {
#pragma scop
    for (int block = 0; block < rows; block += 4)
        for (int j = 0; j < length; j++)
            for (int i = 0; i < 4; i++) out[(block + i) * length + j] = in[(block + i) * length + j] * 2;
#pragma endscop
}
int main(void) {
    static float both[2 * 8 * 5];
    for (int i = 0; i < 40; i++) both[i] = i;
    k(8, 5, both, both + 40);
    for (int i = 0; i < 80; i++) printf("%g ", both[i]);
}
