// The ways in which the pattern of a beam varies, as Van Nieuwenhove and others (2015) use them.
// Each view is divided by the mean flat plus its own mixture of the flats' principal components.
#pragma once

#include "lib/base/monitor.h"
#include "lib/device/tensor.h"

#define MOST_EIGENFLATS 8
#define MOST_ANALYSED_FLATS 200

// A component is a weighted sum of some of the flats, less the dark.
typedef struct {
    int count;
    Range flats;
    double mixtures[MOST_EIGENFLATS][MOST_ANALYSED_FLATS];
} Eigenflats;

// Binned frames on the host, each divided by the mean flat.
typedef struct {
    float *values;
    int64_t count, rows, width;
} FrameStack;

// Sets all but `flats` of the result. The first frames of the stack become the components.
bool eigenflats_find(Device *device, const FrameStack *flats, Eigenflats *eigenflats,
                     const Monitor *monitor, Error *error);
// Finds the mixture with which each view is smoothest. `weights` has MOST_EIGENFLATS for each view.
bool eigenflats_weigh(const FrameStack *components, const FrameStack *views, double *weights,
                      Error *error);

// Writes the components into the last frames of `fields`, which has its dark; see fields.h.
bool eigenflats_mix(const Eigenflats *eigenflats, const Tensor *fields, const Tensor *flats,
                    Error *error);
