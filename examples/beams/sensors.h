/* Recordings have a row for each sample, and a column for each sensor. */
void filter(int samples, int sensors, int length, const float *taps, const float *in, float *out);
void correlate(int samples, int sensors, const float *in, float *covariance);
void scan(int directions, int sensors, const float *steering, const float *covariance, float *power);
