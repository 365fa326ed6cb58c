// Arithmetic on the first `count` floats of buffers (kernels/linop/vectors.cl).
#pragma once

#include "lib/device/workspace.h"

// to = keep * to + gain * from. A buffer whose factor is 0 is not read.
bool vector_combine(Buffer *to, double keep, const Buffer *from, double gain, int64_t count,
                    Error *error);
bool vector_raise_to(Buffer *values, double least, int64_t count, Error *error);

// Each positive sum s becomes min(1 / (offset + gain * s), most), and any other `empty`.
typedef struct {
    double offset, gain, most, empty;
} Inversion;
bool vector_invert(Buffer *sums, Inversion inversion, int64_t count, Error *error);

// Every `period`th of a slice's `views`, from `phase` on. A period of 0 is none.
typedef struct {
    int64_t views, period, phase;
} HeldOut;
static inline bool is_held_out(HeldOut held, int64_t view) {
    return held.period > 0 && view % held.views % held.period == held.phase;
}
// Zeroes the held-out views. `run` floats make one view of a group.
bool vector_hold_out(Buffer *values, HeldOut held, int64_t run, int64_t count, Error *error);
