// Finding the rotation axis. A view mirrored about the axis is the view from the opposite side,
// so the right axis makes the scan continue smoothly into its own mirror image. That needs only
// the few views round a "seam", where the two meet: the ends of a half turn, or anywhere in a
// full one.
#pragma once

#include "lib/base/error.h"

#include <stdint.h>

#define MOST_SEAM_VIEWS 32

// For each seam `side` views from one side, nearest to it first, then `side` from the other.
typedef struct {
    int count, side;
    int64_t views[MOST_SEAM_VIEWS];
    double offsets[MOST_SEAM_VIEWS]; // radians from the seam, once the far side is mirrored
    double gap;                      // the most by which a seam's nearest views miss being opposite
} Seams;

bool seams_choose(const double *angles, int64_t view_count, Seams *seams, Error *error);
static inline int seams_view_count(const Seams *seams) {
    return 2 * seams->count * seams->side;
}

// Line integrals (view, row, column) for the views of `seams`, in their order.
typedef struct {
    const Seams *seams;
    const float *values;
    int64_t rows, width;
} SeamProfiles;

typedef struct {
    double center;
    double confidence; // 0 to 1: how well the sides match, and how much better than elsewhere
} CenterEstimate;

// Searches the whole detector but the outermost 2 % at each end.
bool center_estimate(const SeamProfiles *profiles, CenterEstimate *estimate, Error *error);

// Parts of center_estimate. This improves on twice the centre, known to a few columns.
bool center_refine(const SeamProfiles *profiles, int64_t doubled, double *center, Error *error);
// These write as many values as the profiles have: without faulty columns and specks; without what
// all views share; and without slow changes or noise along the detector.
bool center_clean(float *to, const SeamProfiles *profiles, Error *error);
void center_keep_moving(float *to, const SeamProfiles *profiles);
void center_keep_detail(float *to, const SeamProfiles *profiles);
