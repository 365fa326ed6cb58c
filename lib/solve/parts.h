// Launches of the solvers' elementwise kernels; see kernels/solve/parts.cl.
#pragma once

#include "lib/linop/linop.h"

// The work-items for one pixel of a group of slices.
int64_t packing_parts(Packing packing);
// As launch_lines, for a file that includes sums.cl. Those sums need all groups in one launch.
Launch launch_with_sums(const char *file, const char *kernel, const char *options, int64_t lines,
                        int64_t width);
// The same, over a whole space. `options` must outlive the launch.
Launch launch_in_space(const char *file, const char *kernel, const ShortText *options, Space space);
int64_t space_plane(Space space);
