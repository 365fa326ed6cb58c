// Launching the kernels that include kernels/device/runs.cl. A run is a few neighbouring elements
// along x that a work-item takes as one vector, so one source serves CPUs and GPUs.
#pragma once

#include "lib/device/tensor.h"

typedef struct {
    int width;  // elements in a run
    int rows;   // runs that an item takes
    int across; // items of a group that lie side by side
    ShortText options;
} Tiling;

// The elements in a run: the vector width on a CPU, and `gpu_width` on a GPU.
int run_width(const Device *device, int gpu_width);
// `more` is a format for further compiler options.
Tiling tiling_of(const Device *device, int width, int rows, int across, const char *more, ...)
    PRINTF_LIKE(5);
#define USUAL_ACROSS 32

// (nx, ny, nz, number of volumes), from a shape of two to four axes.
cl_int4 size_of(const Shape *shape);
#define ARG_SIZE(tensor) ARG(cl_int4, size_of(&(tensor)->layout.shape))

// Covers a volume, for a kernel that calls spot_in. The tiling must outlive the launch.
Launch launch_runs(const char *file, const char *kernel, const Tiling *tiling, cl_int4 size);
// Covers a flat list of `items` work-items.
Launch launch_items(const char *file, const char *kernel, const Tiling *tiling, int64_t items);
