// Removes the stripes that no comparison of columns can tell from the sample: blurred, drifting and
// broad ones. They are found by their rings in a rough reconstruction of each row.
#pragma once

#include "lib/prep/spokes.h"

typedef struct {
    const Device *device; // The memory that is needed depends on it.
    Spokes spokes;
    // In raw columns, or NAN for the middle. It is read when the rings are removed.
    const double *center;
    double slope; // The axis moves right by so many raw columns with each raw row.
} RingAxis;

// Where the rows of a scan lie.
typedef struct {
    double first, step; // in raw rows, from the one that has the axis's `center`
    int64_t bin;        // raw columns in one of the scan's
    bool is_physical;   // The values are logarithms of a transmission.
} RingRows;

// `scan` is finite float32 (view, row, column), and is changed in place, each row by itself.
bool rings_remove(const RingAxis *axis, RingRows rows, const Tensor *scan, Error *error);
