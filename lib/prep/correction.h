// From detector counts to line integrals: darks, flats and the logarithm.
#pragma once

#include "lib/device/tensor.h"

typedef struct {
    Buffer *flat, *dark;   // mean frames, float32 (row, column); either may be NULL
    bool normalize_by_air; // divide each line by its edges, for want of a flat
    bool minus_log;
} Correction;

// Samples that could not be used and took the value of their neighbours in the row.
typedef struct {
    int64_t not_finite;
    int64_t dead;    // the flat is not above the dark
    int64_t starved; // the sample is not above the dark, so it has no logarithm
} CorrectionFaults;

// The level of a line's edge, if that is positive, quiet, and clearly brighter than the line's
// mean, as air is before the logarithm; otherwise 0.
double bright_edge_level(const double *line, int64_t width);

// Adds `weight` times each of `frames` (frame, row, column) to `sum`.
bool add_frames(Buffer *sum, const Tensor *frames, double weight, Error *error);

// Fails unless the flat is above the dark in some pixel.
bool correction_check_beam(const Correction *correction, int64_t rows, int64_t width, Error *error);

// `frames` and `out` are (view, row, column); `rows` are their rows in the mean frames.
// The output is always finite. Adds to `faults`, and so waits for the device.
bool correction_apply(const Correction *correction, const Tensor *out, const Tensor *frames,
                      Range rows, CorrectionFaults *faults, Error *error);
int64_t correction_bytes(const Correction *correction, int64_t views, int64_t rows);
