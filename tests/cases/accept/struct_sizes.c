/* Sizes and data behind a struct, a size that a write could change, and a pointer that may be null. */
// branches: 11101
#include "check.h"
typedef struct { int rows, cols; int *data; } matrix;
void scale(int times, const matrix *m, const int *bias) {
#pragma scop
    for (int t = 0; t < times; t++)
        for (int i = 0; i < m->rows * 1; i++)
            for (int j = 0; j < m->cols; j++)
                *(m->data + i * m->cols + j) = (m->data[i * m->cols + j] + (bias ? bias[j] : 1)) % 3;
#pragma endscop
}
void clear(int on, const matrix *m, int *out) {
#pragma scop
    if (on)
        for (int i = 0; i < m->rows * m->cols; i++)
            out[i] = i;
    for (int i = 0; i < 4; i++)
        out[i] += 2;
#pragma endscop
}
int cells[200], bias[20];
int main(void) {
    matrix m = {9, 11, cells}, self = {1, 2, &self.rows};
    FILL(int, bias, 20);
    scale(2, &m, bias);
    scale(2, &m, NULL);
    clear(1, &m, cells + 100);
    scale(2, &self, NULL);
    clear(0, NULL, cells);
    printf("%d %d\n", self.rows, self.cols);
    show("cells", cells, sizeof cells);
}
