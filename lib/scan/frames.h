// The projections of a scan, sorted out from the other frames in their file, with their angles.
#pragma once

#include "lib/facility/acquisition.h"
#include "lib/scan/angles.h"
#include "lib/scan/layout.h"

// The image_key of each stored frame. There are no values if the file has no key.
typedef struct {
    const double *values;
    int64_t count;
} FrameKeys;

typedef struct {
    Source frames;  // They are (view, row, column), whatever was given.
    bool is_planar; // They were given as (view, column).
    ScanParts parts;
    ScanFile file;
    Flips flips; // The selection of `frames` undoes these already.
    Angles angles;
    // This dataset holds just the views' angles, after `angle_selection` if that has a count.
    const char *angles_dataset;
    Range angle_selection;
    FrameKeys keys;
    int64_t stored_count;
    Range selected;        // of the stored frames, whatever their keys
    const int64_t *stored; // This is the stored frame behind each view, or NULL without keys.
} Projections;

bool projections_open(Plan *plan, const ScanSpec *spec, Projections *scan, Error *error);
// The shape that users see of a (slice, y, x) or a (view, row, column) that is made from a scan.
Shape shape_for_users(Shape shape, int row_axis, bool is_planar);
// Fails if the source has more pixels along a side than the kernels can index.
bool check_side(const Source *source, int64_t side, Error *error);

// The rest serves flats and darks too.

// Swaps the rows and columns of a file's frames, and selects all. The source needs two axes or
// more.
void frames_transpose(Source *frames);
// Puts the frames' axis first, if the file says that it is not.
void frames_put_first(Source *frames);
// The same selection, counted from the other end of each flipped axis. Twice undoes it.
Source frames_flipped(const Source *frames, Flips flips);
// Call this before anything is allocated for each of so many frames.
bool frames_check_count(const Source *frames, int64_t count, Error *error);
// Reads the keys, if there are any and they go with the source's first axis.
bool frames_read_keys(Plan *plan, const Source *frames, const ScanParts *parts, FrameKeys *keys,
                      Error *error);
// Leaves the selected frames that have the key, if any do. `stored` gets their stored indices.
bool frames_keep(Plan *plan, Source *frames, FrameKeys keys, FrameKey wanted, Picks *stored,
                 Error *error);
