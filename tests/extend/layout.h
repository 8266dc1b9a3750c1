/* Where the elements of an array lie, worked out from the table of patterns alone. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct layout {
    long count, span, *at;
};

static void *owned[64];
static int owned_count;

/* Exactly this many bytes, so that the sanitizer sees any step outside. */
static void *take(long bytes) {
    if (posix_memalign(&owned[owned_count], 32, bytes)) abort();
    return memset(owned[owned_count++], 0, bytes);
}

static void release(void) {
    while (owned_count) free(owned[--owned_count]);
}

static struct layout contiguous(long count) {
    struct layout layout = {count, count, take(count * sizeof(long))};
    for (long i = 0; i < count; i++) layout.at[i] = i;
    return layout;
}

static void blocked(struct layout *layout, long block, long stride) {
    for (long i = 0; i < layout->count; i++) layout->at[i] = layout->at[i] / block * stride + layout->at[i] % block;
    if (layout->span) layout->span = (layout->span - 1) / block * stride + (layout->span - 1) % block + 1;
}

static int *permuted(struct layout *layout) {
    int *index = take(layout->span * sizeof(int));
    for (long i = 0; i < layout->span; i++) {
        long other = rand() % (i + 1);
        index[i] = index[other];
        index[other] = i;
    }
    for (long i = 0; i < layout->count; i++) layout->at[i] = index[layout->at[i]];
    return index;
}

/* Bytes that are ordinary numbers as floats, doubles and narrow integers. */
static void *filled(long bytes) {
    unsigned char *data = take(bytes);
    for (long i = 0; i < bytes; i++) data[i] = i % 4 == 3 ? 0x3f : i % 4 == 2 ? 0xe0 + rand() % 16 : rand();
    return data;
}

#define EXPECT(same) \
    if (!(same)) return printf("%s: not %s, at n=%d block=%ld\n", patterns, #same, n, block), 1
