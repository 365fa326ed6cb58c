// Paganin's phase retrieval for a sample of one material: each frame's transmission is filtered by
// 1 / (1 + (length * k)^2), with k in radians per pixel. Beyond its edges a frame repeats them.
#pragma once

#include "lib/base/monitor.h"
#include "lib/device/tensor.h"

#define LONGEST_PAGANIN_LENGTH 400 // pixels

typedef struct {
    double delta_beta, energy_kev, distance_mm;
} PhaseContrast;

typedef struct {
    double length_x, length_y; // in pixels
    bool has_logarithm;        // the frames are line integrals, and not transmission
} Paganin;

// The filter's length in micrometres.
double paganin_length(PhaseContrast contrast);
// The pixels beyond which the filter's weights sum to under 1e-4.
int64_t paganin_reach(double length);
// Both tensors are float32 (view, row, column) of one shape, and `out` may be `frames`.
bool paganin_apply(const Paganin *paganin, const Tensor *out, const Tensor *frames,
                   const Monitor *monitor, Error *error);
int64_t paganin_bytes(const Device *device, const Paganin *paganin, const Shape *frames);
