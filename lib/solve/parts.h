// Launches of the solvers' elementwise kernels; see kernels/solve/parts.cl.
#pragma once

#include "lib/linop/linop.h"

// The work-items for one pixel of a group of slices.
static inline int64_t packing_parts(Packing packing) {
    return divide_up(packing.lanes, 4);
}

// The work-items for a whole group of slices.
static inline int64_t space_plane(Space space) {
    return space.per_slice * packing_parts(space.packing);
}

// Like launch_lines, over a whole space. `options` must outlive the launch.
static inline Launch launch_in_space(const char *file, const char *kernel, const ShortText *options,
                                     Space space) {
    return launch_lines(file, kernel, options->text, space.packing.groups, space_plane(space));
}
