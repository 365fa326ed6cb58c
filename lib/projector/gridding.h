// Between the samples of the views' spectra and the frequency grid (kernels/projector/gridding.cl).
#pragma once

#include "lib/projector/fourier_transform.h"

// How the samples and the cells of one group of slices lie in memory, in complex elements.
typedef struct {
    int64_t view_count, columns;      // The grid has so many stored columns, one for each x.
    int64_t sample_pitch, cell_pitch; // from one view, or one column, to the next
    int64_t samples, cells;
    int64_t crowded, spare_cells; // See spare_cell in kernels/projector/gridding_gpu.cl.
} GridLayout;

GridLayout grid_layout(const Device *device, const FourierPlan *plan, int64_t view_count,
                       int lanes);

typedef struct {
    const TransformContext *context;
    const FourierPlan *plan;
    const GridLayout *layout;
    const Buffer *samples, *cells;
} Gridding;

// Each overwrites its result, and is the other's transpose.
bool gridding_spread(const Gridding *self, Error *error);
bool gridding_interpolate(const Gridding *self, Error *error);
