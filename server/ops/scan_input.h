// A sinogram or a stack of projections, with what its file says belongs to it.
#pragma once

#include "lib/scan/setup.h"
#include "server/ops/geometry_params.h"

// The image_key of each stored frame; no values where there is none.
typedef struct {
    const double *values;
    int64_t count;
} FrameKeys;

typedef struct {
    Input frames;   // (view, row, column), whatever was given; only the projections
    bool is_planar; // it was given as (view, column)
    ScanParts layout;
    FrameKeys keys;
    int64_t stored_count;
    Range selected;        // of the stored frames, whatever their keys
    const int64_t *stored; // the stored frame behind each view; NULL without keys
} ScanInput;

// Opens `input`, and sets the geometry's width and angles.
bool scan_input_open(Call *call, ScanInput *scan, Geometry *geometry, bool *angles_assumed,
                     Error *error);
// The shape that users see of a (slice, y, x) or a (view, row, column) made from this scan.
Shape shape_for_users(Shape shape, int row_axis, bool is_planar);

// For the flats and darks too. Puts the frames' axis first, if the file says that it is not.
void frames_put_first(Call *call, Input *frames);
// Before anything is allocated for each of so many.
bool frames_check_count(const Input *frames, int64_t count, Error *error);
// Reads the layout's keys, if there are any and the input's first axis is theirs.
bool frames_read_keys(Call *call, const Input *frames, const ScanParts *layout, FrameKeys *keys,
                      Error *error);
// Leaves the selected frames that have the key, if any do. `stored` gets their stored indices.
bool frames_keep(Call *call, Input *frames, FrameKeys keys, FrameKey wanted, Picks *stored,
                 Error *error);
// Shows in the job's parameters what was found in the input's file.
void record_found(Call *call, const Input *found, const char *select);
