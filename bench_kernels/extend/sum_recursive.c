/* Pairwise summation. */
float sum_recursive(const float *in, int n) {
    if (n > 16)
        return sum_recursive(in, n / 2) + sum_recursive(in + n / 2, n - n / 2);
    float total = 0;
    for (const float *end = in + n; in < end; in++)
        total += *in;
    return total;
}
