/* A plate that is hot along one edge. */
#include <stdio.h>

#include "heat.h"

static double plate[SIZE][SIZE], next[SIZE][SIZE];

int main(void) {
    for (int x = 0; x < SIZE; x++)
        plate[0][x] = 100;
    diffuse(100, plate, next);
    printf("%.12f\n", plate[5][SIZE / 2]);
    return 0;
}
