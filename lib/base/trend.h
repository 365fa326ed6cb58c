// A solver's objective so far, subsampled to a size that is cheap to copy and to send.
#pragma once

#include <stdint.h>

#define TREND_POINTS 128

// Starts zeroed.
typedef struct {
    int64_t iterations;
    int thinnings, count;
    double values[TREND_POINTS]; // after the iterations 1, 1 + stride, 1 + 2 stride...
} Trend;

static inline int64_t trend_stride(const Trend *trend) {
    return INT64_C(1) << trend->thinnings;
}

static inline void trend_add(Trend *trend, double value) {
    if (trend->iterations++ % trend_stride(trend) != 0) {
        return;
    }
    if (trend->count == TREND_POINTS) {
        trend->count /= 2;
        trend->thinnings++;
        for (int64_t i = 0; i < trend->count; i++) {
            trend->values[i] = trend->values[2 * i];
        }
    }
    trend->values[trend->count++] = value;
}
