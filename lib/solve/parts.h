// Launches of the solvers' elementwise kernels; see kernels/solve/parts.cl.
#pragma once

#include "lib/device/paging.h"
#include "lib/linop/linop.h"

// The work-items for one pixel of a group of slices.
static inline int64_t packing_parts(Packing packing) {
    return divide_up(packing.lanes, 4);
}

// The work-items for one line: a group of slices, or a cut of it.
static inline int64_t space_plane(Space space) {
    return space.per_slice / space.cuts * packing_parts(space.packing);
}

// A launch over a whole space. `options` must outlive it.
static inline PagedLaunch launch_in_space(const char *file, const char *kernel,
                                          const ShortText *options, Space space) {
    return (PagedLaunch){file,
                         kernel,
                         options->text,
                         space.packing.groups * space.cuts,
                         space_plane(space),
                         space.per_slice / space.cuts * space.packing.lanes,
                         space_floats(space),
                         .cuts = space.cuts};
}
