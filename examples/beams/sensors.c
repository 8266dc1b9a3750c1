#include "sensors.h"

void filter(int samples, int sensors, int length, const float *taps, const float *in, float *out) {
  for (int s = 0; s < sensors; s++)
    for (int t = 0; t < samples; t++) {
      float sum = 0;
      for (int k = 0; k < length; k++) sum += taps[k] * in[(t + k) * sensors + s];
      out[t * sensors + s] = sum;
    }
}

void correlate(int samples, int sensors, const float *in, float *covariance) {
  for (int a = 0; a < sensors; a++)
    for (int b = 0; b < sensors; b++) {
      float sum = 0;
      for (int t = 0; t < samples; t++) sum += in[t * sensors + a] * in[t * sensors + b];
      covariance[a * sensors + b] = sum / samples;
    }
}

void scan(int directions, int sensors, const float *steering, const float *covariance, float *power) {
  for (int d = 0; d < directions; d++) {
    const float *weights = steering + d * sensors;
    power[d] = 0;
    for (int a = 0; a < sensors; a++)
      for (int b = 0; b < sensors; b++) power[d] += weights[a] * covariance[a * sensors + b] * weights[b];
  }
}
