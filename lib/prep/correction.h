// From detector counts to line integrals: darks, flats and the logarithm.
#pragma once

#include "lib/device/tensor.h"

typedef struct {
    // For each view, as float32, where it lies among the flats: 0.5 is midway between the first
    // two. NULL without flats.
    Buffer *flat_places;
    Buffer
        *gains; // For each view, as float32, the beam's strength beside the flats'; or NULL for 1.
    // For each view, MOST_EIGENFLATS float32 weights, or NULL. Only correction_apply takes them.
    Buffer *flat_weights;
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
    Range views;              // the indices of these views in the scan
    CorrectionFaults *faults; // counts to add to, or NULL; counting waits for the device
    Range counted;            // the rows whose faults count; other slabs count the rest
} RawSlab;

// The level of a line's edge, if that is positive, quiet, and clearly brighter than the line's
// mean, as air is before the logarithm; otherwise 0.
double bright_edge_level(const double *line, int64_t width);

// The state for a kernel that corrects a slab as it reads it (kernels/prep/samples.cl).
typedef struct {
    Correction correction;
    RawSlab raw;
    bool stops_at_transmission;
    Buffer *air, *counters;
} CorrectionPass;

// The caller sets the first three members. Call correction_end even if this fails.
bool correction_begin(CorrectionPass *pass, Error *error);
// Adds up the faults if `ok`, and frees the buffers. Returns false if `ok` is false or this fails.
bool correction_end(CorrectionPass *pass, bool ok, Error *error);

// The arguments for FRAMES_PARAMETERS in kernels/prep/samples.cl.
#define CORRECTION_ARGUMENTS(pass)                                                                 \
    ARG_BUFFER((pass)->raw.frames.buffer), ARG_BUFFER((pass)->raw.fields.buffer),                  \
        ARG_BUFFER((pass)->correction.flat_places), ARG_BUFFER((pass)->correction.gains),          \
        ARG_BUFFER((pass)->air), ARG_BUFFER((pass)->counters),                                     \
        ARG(cl_long4, tensor_strides(&(pass)->raw.frames)),                                        \
        ARG(cl_long4, tensor_strides(&(pass)->raw.fields)),                                        \
        ARG_INT((pass)->raw.frames.layout.shape.dims[1]),                                          \
        ARG_INT((pass)->raw.frames.layout.shape.dims[2]), ARG_INT((pass)->correction.minus_log),   \
        ARG_INT((pass)->correction.minus_log && !(pass)->stops_at_transmission),                   \
        ARG_INT2((pass)->raw.views.start, (pass)->raw.views.step),                                 \
        ARG_INT2((pass)->raw.counted.start, (pass)->raw.counted.start + (pass)->raw.counted.count)

// `out` has the frames' shape, and is always finite.
bool correction_apply(const Correction *correction, const Tensor *out, const RawSlab *raw,
                      bool stops_at_transmission, Error *error);
int64_t correction_bytes(const Correction *correction, int64_t views, int64_t rows, int64_t width);
