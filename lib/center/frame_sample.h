// Binned frames of a scan on the host, from which its beam and its corrections are fitted.
#pragma once

#include "lib/base/error.h"
#include "lib/geometry/orbit.h"

typedef struct {
    float *values; // line integrals (view, row, column)
    int64_t views, rows, width;
    const double *angles; // before the direction
    // A column is one voxel wide, and the rows count among these. A calibration takes the centre,
    // the tilt and the lean from a Pose.
    Orbit orbit;
} FrameSample;

enum { POSE_CENTER, POSE_TILT, POSE_LEAN, POSE_COUNT };

// What is searched for. The centre is in the sample's columns, and angles are in radians.
typedef struct {
    double values[POSE_COUNT];
    int direction;
} Pose;

// A mismatch is summed over so many groups of views, whose scatter gives the standard errors.
#define MISMATCH_GROUPS 16

static inline float *sample_frame(const FrameSample *sample, int64_t view) {
    return sample->values + view * sample->rows * sample->width;
}

// By bilinear interpolation. The place must be on the frame, or it takes the nearest edge.
static inline double sample_at(const FrameSample *sample, int64_t view, double row, double column) {
    const double last_row = (double)(sample->rows - 1);
    const double last_column = (double)(sample->width - 1);
    row = row > 0 ? (row < last_row ? row : last_row) : 0;
    column = column > 0 ? (column < last_column ? column : last_column) : 0;
    const int64_t y = (int64_t)row;
    const int64_t x = (int64_t)column;
    const float *low = sample_frame(sample, view) + y * sample->width + x;
    const float *high = low + (row < last_row ? sample->width : 0);
    const int64_t next = column < last_column;
    const double below = low[0] + (column - (double)x) * (low[next] - low[0]);
    return below +
           (row - (double)y) * (high[0] + (column - (double)x) * (high[next] - high[0]) - below);
}

// A copy with pixels that are twice as high, twice as wide, or both. free() its values.
bool sample_halve(const FrameSample *sample, bool rows, bool columns, FrameSample *half,
                  Error *error);
// Smooths the frames by a binomial filter of three pixels, so many times.
bool sample_smooth(const FrameSample *sample, int times, Error *error);
// Leaves the fine detail, and fades that out towards the frames' edges.
bool sample_keep_detail(const FrameSample *sample, Error *error);
