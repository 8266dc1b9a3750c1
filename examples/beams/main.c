/* Finds the direction of a source from the recordings of an array of sensors. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "sensors.h"

enum { SENSORS = 96, SAMPLES = 4096, TAPS = 31, DIRECTIONS = 720, FRAMES = 12 };

static float raw[(SAMPLES + TAPS) * SENSORS], filtered[SAMPLES * SENSORS], taps[TAPS];
static float covariance[SENSORS * SENSORS], steering[DIRECTIONS * SENSORS], power[DIRECTIONS];

static void record(int frame) {
  const float *source = steering + (100 + 40 * frame) * SENSORS;
  for (int t = 0; t < SAMPLES + TAPS; t++) {
    float tone = sinf(0.05f * t);
    for (int s = 0; s < SENSORS; s++) raw[t * SENSORS + s] = tone * source[s] + (t * 7 + s * 13) % 17 / 17.0f - 0.5f;
  }
}

int main(int argc, char **argv) {
  int frames = argc > 1 ? atoi(argv[1]) : 4 * FRAMES;
  for (int k = 0; k < TAPS; k++) taps[k] = (1 - cosf(6.2832f * (k + 1) / (TAPS + 1))) / (TAPS + 1);
  for (int d = 0; d < DIRECTIONS; d++)
    for (int s = 0; s < SENSORS; s++) steering[d * SENSORS + s] = cosf(3.1416f * s * d / DIRECTIONS);
  for (int frame = 0; frame < frames; frame++) {
    record(frame % FRAMES);
    filter(SAMPLES, SENSORS, TAPS, taps, raw, filtered);
    correlate(SAMPLES, SENSORS, filtered, covariance);
    scan(DIRECTIONS, SENSORS, steering, covariance, power);
    int best = 0;
    for (int d = 0; d < DIRECTIONS; d++)
      if (power[d] > power[best]) best = d;
    printf("frame %d: direction %d\n", frame, best);
  }
  return 0;
}
