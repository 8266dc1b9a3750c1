/* With `-include`, a program prints one hash of the numbers that it gives to fprintf, in place of their rounded
   text. identical.py then compares every bit. A format must hold at most one number, as its first argument. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static unsigned long long every_bit_hash, every_bit_count;

static int every_bit_fprintf(FILE *file, const char *format, ...) {
    const char *start = strchr(format, '%');
    const char *kind = start ? start + 1 + strspn(start + 1, "0123456789.+- #l") : "s";
    unsigned long long bits = 0;
    va_list arguments;
    (void)file;
    if (!*kind || !strchr("diuefg", *kind)) return 0;
    va_start(arguments, format);
    if (strchr("efg", *kind)) {
        double value = va_arg(arguments, double);
        memcpy(&bits, &value, sizeof value);
    } else {
        bits = kind[-1] == 'l' ? va_arg(arguments, long) : va_arg(arguments, int);
    }
    va_end(arguments);
    every_bit_hash = (every_bit_hash ^ bits) * 0x9e3779b97f4a7c15ull + 1;
    every_bit_hash ^= every_bit_hash >> 29;
    every_bit_count++;
    return 0;
}

__attribute__((destructor)) static void every_bit_print(void) {
    if (every_bit_count) printf("%llx of %llu numbers\n", every_bit_hash, every_bit_count);
}

#define fprintf every_bit_fprintf
