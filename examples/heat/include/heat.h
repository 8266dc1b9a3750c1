#ifndef SIZE
#define SIZE 600
#endif

void diffuse(int steps, double plate[SIZE][SIZE], double next[SIZE][SIZE]);
