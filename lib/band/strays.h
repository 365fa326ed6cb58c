// Thick rows find large moves along the axis. But of a sample that repeats along it, as a thread or
// a stack does, they show nothing, and the views stray by whole periods. So their result is checked
// against what thin rows find.
#pragma once

#include "lib/center/frame_sample.h"

typedef enum { TRUST_THICK_ROWS, TRUST_THIN_ROWS, TRUST_NEITHER } RowTrust;

// The lists have (row, column) for each view. Both searches began at the `start`, and
// `misfit_ratio` is the misfit of the one with thick rows over the other's.
RowTrust rows_to_trust(const FrameSample *frames, const double *start, const double *thick,
                       const double *thin, double misfit_ratio);
// Whether the frames repeat along the axis, and the moves from the `start` span nearly a period. A
// view that moved farther would have been taken for one that moved a period less.
bool rows_may_have_slipped(const FrameSample *frames, const double *start, const double *found);
