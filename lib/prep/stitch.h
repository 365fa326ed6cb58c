// Half acquisition: with the axis near one edge, a full turn sees a field almost twice as wide as
// the detector. Each view is joined to the mirror image of the opposite one, to make a half turn.
#pragma once

#include "lib/device/tensor.h"
#include "lib/geometry/geometry.h"

typedef struct {
    Buffer *pairs, *centers; // NULL means no stitching
    double *angles;
    int64_t view_count, width; // of the result, whose axis is in the middle
} Stitch;

// Whether the views go all the way round.
bool is_full_turn(const double *angles, int64_t count, bool *is_full, Error *error);
// For a full turn of `rows` rows with the axis on the detector. Always call stitch_release after.
bool stitch_plan(Stitch *stitch, Device *device, const Geometry *turn, int64_t rows, Error *error);
void stitch_release(Stitch *stitch);
// Both tensors are float32 (view, row, column). `rows` says which of the planned rows they hold.
bool stitch_apply(const Stitch *stitch, const Tensor *out, const Tensor *turn, Range rows,
                  Error *error);
