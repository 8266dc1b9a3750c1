/* Sorts `data` in place. `spare` has room for half of it. */
void merge_sort(float *data, float *spare, int n) {
    if (n < 2)
        return;
    int half = n / 2;
    merge_sort(data, spare, half);
    merge_sort(data + half, spare, n - half);
    for (int i = 0; i < half; i++)
        spare[i] = data[i];
    float *to = data, *right = data + half, *end = data + n;
    for (int left = 0; left < half;)
        *to++ = right < end && *right < spare[left] ? *right++ : spare[left++];
}
