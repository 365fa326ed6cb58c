// Leaving out views, undoing the sample's shifts, and turning the frames so that the axis is
// upright. Lengths are in binned pixels.
#pragma once

#include "lib/device/tensor.h"

typedef struct {
    Buffer *views;      // NULL in a zeroed alignment, which does nothing
    int64_t view_count; // of the result
    int64_t reach;      // A row needs so many rows to each side.
    double tilt;        // in radians; the axis moves right as the rows go on
    double row_pitch;   // in columns
    double center;      // The frames turn about this column,
    double center_row;  // and this row of those that the scan reads, before binning.
} Alignment;

// `shifts` are (rows, columns) for each view, times `scales`, or NULL. Set the members from `tilt`
// on before. Free `views` afterwards.
bool alignment_plan(Alignment *alignment, Device *device, int64_t views, int64_t width,
                    const bool *is_skipped, const double *shifts, const double scales[2],
                    Error *error);
// `frames` is dense float32, and the output has its `rows`. `pivot_row` is where `center_row` is in
// it.
bool alignment_apply(const Alignment *alignment, const Tensor *out, const Tensor *frames,
                     Range rows, double pivot_row, Error *error);
