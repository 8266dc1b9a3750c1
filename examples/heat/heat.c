#include "heat.h"

void diffuse(int steps, double plate[SIZE][SIZE], double next[SIZE][SIZE]) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int y = 1; y < SIZE - 1; y++)
            for (int x = 1; x < SIZE - 1; x++)
                next[y][x] = 0.25 * (plate[y - 1][x] + plate[y + 1][x] + plate[y][x - 1] + plate[y][x + 1]);
        for (int y = 1; y < SIZE - 1; y++)
            for (int x = 1; x < SIZE - 1; x++)
                plate[y][x] = next[y][x];
    }
#pragma endscop
}
