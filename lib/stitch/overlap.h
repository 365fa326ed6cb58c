// Comparing the ends of two volumes, on the host.
#pragma once

#include "lib/base/error.h"

#include <stdint.h>

#define FEWEST_SHARED_SLICES 6

// Slices that are binned along y and x, with NAN where they have nothing. Two that are compared
// have the same `rows` and `width`.
typedef struct {
    float *values;
    int64_t slices, rows, width;
} BinnedSlices;

typedef struct {
    int64_t shared;  // slices
    double aside[2]; // The second lies so many bins farther along y and x.
    double likeness; // the correlation of their changes from slice to slice
    double rival;    // the best likeness of another overlap
} Overlap;

// Tries the overlaps from `fewest` to `most` slices between the end of one and the start of the
// other. Both are overwritten.
bool overlap_search(const BinnedSlices *first, const BinnedSlices *second, int64_t fewest,
                    int64_t most, Overlap *found, Error *error);

typedef struct {
    double step[3];     // The second should move on by so many slices and bins.
    double gain, level; // These turn the second's values into the first's.
    double likeness;    // their correlation; 0 if they share too little
} Agreement;

// For two that show nearly the same slices.
Agreement overlap_compare(const BinnedSlices *first, const BinnedSlices *second);
