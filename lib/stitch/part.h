// One of the volumes that make a tall one, and its slabs on the device.
#pragma once

#include "lib/pipeline/plan.h"

typedef struct {
    Source source;      // (z, y, x)
    double offset[3];   // where its first voxel lies in the output
    double gain, level; // Its value v counts as gain * v + level.
} StitchPart;

// The part with only the slices that some of the output's need. A pass must read all of a source.
StitchPart part_for_slices(const StitchPart *part, Range slices);
// The part's slices for a task whose row r is the slice `first` + r of the output.
Footprint part_footprint(const StitchPart *part, int64_t first);

// A part as input number `which` of such a task.
typedef struct {
    const StitchPart *part;
    const Slab *slab;
    int which;
    int64_t first;
} PartSlab;

// `out` gets the means of squares of `bin` pixels, without the gain, and NAN where the part has
// none.
bool part_bin(PartSlab from, const Tensor *out, int64_t bin, Error *error);
// Mixes the part into the slab's output. `totals` has a float for each of its voxels, which begins
// as 0, like the output.
bool part_blend(PartSlab from, Buffer *totals, Error *error);
