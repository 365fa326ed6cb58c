// Checks that slabs agree where they meet, for a method that couples all rows, so that no halo is
// certain to be wide enough. A slab's first row is also in the halo of the slab before it. The two
// were cut on opposite sides, so their difference shows how far the cuts reach.
#pragma once

#include "lib/measure/moments.h"

// Begin with only `allowed` set.
typedef struct {
    double allowed;      // the root mean square of a seam, relative to the values' own
    Tensor foreseen;     // the row after the last slab, as that slab had it
    double worst_misfit; // the largest mean squared difference from `foreseen`
    Moments values;      // of all slabs
} SeamCheck;

// Takes the slabs in order. `slab` is plain float32 and includes its halo, and `kept` are its own
// rows along `axis`.
bool seams_add(SeamCheck *seams, const Tensor *slab, int axis, Range kept, Error *error);
// After the last slab: whether any seam was larger than allowed. The check can then be used again.
bool seams_disagree(SeamCheck *seams);
void seams_release(SeamCheck *seams);
