// A sinogram or a stack of projections, with what its file says belongs to it.
#pragma once

#include "lib/io/scan_layout.h"
#include "server/ops/geometry_params.h"

typedef struct {
    Input frames;   // (view, row, column), whatever was given
    bool is_planar; // it was given as (view, column)
    ScanLayout layout;
} ScanInput;

// Opens `input`, and sets the geometry's width and angles.
bool scan_input_open(Call *call, ScanInput *scan, Geometry *geometry, bool *angles_assumed,
                     Error *error);
// Opens "flats" or "darks", as given or as found, as (frame, row, column) cut like the scan's own
// frames. Leaves `frames->field` NULL if there are none.
bool scan_input_open_fields(Call *call, const ScanInput *scan, const char *field, Input *frames,
                            Error *error);
// The shape that users see of a (slice, y, x) or a (view, row, column) made from this scan.
Shape shape_for_users(Shape shape, int row_axis, bool is_planar);
