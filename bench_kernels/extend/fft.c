/* The transforms of `n` signals of 8 complex points each, with real and imaginary parts interleaved. */
struct pair {
    float re, im;
};

static inline struct pair add(struct pair a, struct pair b) { return (struct pair){a.re + b.re, a.im + b.im}; }

static inline struct pair sub(struct pair a, struct pair b) { return (struct pair){a.re - b.re, a.im - b.im}; }

/* Times -i. */
static inline struct pair quarter(struct pair a) { return (struct pair){a.im, -a.re}; }

/* Times exp(-i pi / 4). */
static inline struct pair eighth(struct pair a) {
    return (struct pair){(a.re + a.im) * 0.70710678f, (a.im - a.re) * 0.70710678f};
}

static inline struct pair point(const float *at) { return (struct pair){at[0], at[1]}; }

/* The transform of every second point. */
static inline void fft4(const float *in, struct pair *to) {
    struct pair a = point(in), b = point(in + 4), c = point(in + 8), d = point(in + 12);
    struct pair even = add(a, c), odd = add(b, d), near = sub(a, c), far = quarter(sub(b, d));
    to[0] = add(even, odd);
    to[1] = add(near, far);
    to[2] = sub(even, odd);
    to[3] = sub(near, far);
}

static inline void butterfly(float *out, struct pair a, struct pair b) {
    out[0] = a.re + b.re;
    out[1] = a.im + b.im;
    out[8] = a.re - b.re;
    out[9] = a.im - b.im;
}

void fft(const float *in, float *out, int n) {
    for (int signal = 0; signal < n; signal++, in += 16, out += 16) {
        struct pair even[4], odd[4];
        fft4(in, even);
        fft4(in + 2, odd);
        butterfly(out, even[0], odd[0]);
        butterfly(out + 2, even[1], eighth(odd[1]));
        butterfly(out + 4, even[2], quarter(odd[2]));
        butterfly(out + 6, even[3], quarter(eighth(odd[3])));
    }
}
