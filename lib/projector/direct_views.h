// The tables from which the projector's kernels read the geometry
// (kernels/projector/direct_common.cl).
#pragma once

#include "lib/geometry/geometry.h"
#include "lib/linop/interleave.h"

#define PROJECTOR_GUARD 2

// With `plain_linear` every triangle has half-width 1; otherwise it is Joseph's.
Buffer *back_view_table(Device *device, const Geometry *geometry, bool plain_linear, Error *error);
// The views whose rays cross the image's rows come first, `shallow_count` of them. Each part is
// sorted by slope, so that neighbours in the table read neighbouring pixels.
Buffer *ray_view_table(Device *device, const Geometry *geometry, int64_t *shallow_count,
                       Error *error);
Buffer *center_table(Device *device, const Geometry *geometry, Packing packing, Error *error);
// An upper bound for the three tables together.
int64_t view_tables_bytes(const Geometry *geometry, Packing packing);
