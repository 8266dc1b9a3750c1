// branches: 11
/* Loops that step several variables, in a file whose macros take the names of attributes. */
#include <stdio.h>
#define aligned 1
#define unused 2
#define vector_size 3

static double x[40], y[80];

static void run(int n) {
    int i, j, k = 0;
    unsigned short m = 7;
    switch (n) {
    case 1: k++; __attribute__((fallthrough));
    default: k += aligned;
    }
#pragma scop
    for (i = 0, j = n - 1; i < j; i++, j--) {
        double held = x[i];
        x[i] = x[j];
        x[j] = held + 1;
    }
    for (int a = n, b = 3; a > 0; a -= 2, b += 3, k++, m--) {
        if (a == 5) continue;
        (void)(x[a] > 2 && (y[b] += x[a] * k));
    }
#pragma endscop
    printf("%d %d %d %d\n", i, j, k, m);
}

int main(void) {
    for (int at = 0; at < 40; at++) x[at] = at;
    run(9);
    run(20);
    for (int at = 0; at < 40; at++) printf("%a %a\n", x[at], y[at]);
    return 0;
}
