// From detector counts to line integrals: darks, flats and the logarithm.
#pragma once

#include "lib/device/tensor.h"

typedef struct {
    // For each view, as float32, where it lies among the flats: 0.5 is midway between the first
    // two. NULL without flats.
    Buffer *flat_places;
    bool has_dark;
    bool normalize_by_air; // divide each line by its edges, for want of a flat
    bool minus_log;
} Correction;

// Samples that could not be used and took the value of their neighbours in the row.
typedef struct {
    int64_t seen; // good or not
    int64_t not_finite;
    int64_t dead;    // the flat is not above the dark
    int64_t starved; // the sample is not above the dark, so it has no logarithm
} CorrectionFaults;

// Some views and rows of a scan.
typedef struct {
    Tensor frames;            // (view, row, column)
    Tensor fields;            // the same rows of those from fields_average; or without a buffer
    Range views;              // of the scan's
    CorrectionFaults *faults; // to add to, which waits for the device; or NULL
    Range counted;            // the rows that count there, since others belong to other slabs
} RawSlab;

// The level of a line's edge, if that is positive, quiet, and clearly brighter than the line's
// mean, as air is before the logarithm; otherwise 0.
double bright_edge_level(const double *line, int64_t width);

// `out` has the frames' shape, and is always finite.
bool correction_apply(const Correction *correction, const Tensor *out, const RawSlab *raw,
                      bool stops_at_transmission, Error *error);
int64_t correction_bytes(const Correction *correction, int64_t views, int64_t rows);
