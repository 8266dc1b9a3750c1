// branches: 1
// rebuild: -DIN_PLACE => 0
// rebuild: -DCOUNT => 0
// rebuild: -DNOTE(x)=calls++ => 0
// rebuild: -DSCALE=3 => 1
/* A rebuild may make a pointer of an array, or give a called function an effect. */
#include <stdio.h>

static double a[20], calls;
#ifdef IN_PLACE
static double *p = a;
#else
static double p[20];
#endif
#ifndef NOTE
#define NOTE(x) (void)0
#endif
#ifndef SCALE
#define SCALE 2
#endif

static double step(double value) {
#ifdef COUNT
    value += ++calls;
#endif
    NOTE(value);
    return value * SCALE + 1;
}

int main(void) {
#pragma scop
    for (int i = 0; i < 19; i++)
        a[i + 1] = step(p[i]);
#pragma endscop
    printf("%a %a %a\n", a[1], a[19], calls);
    return 0;
}
