// Finding the rotation axis. A view mirrored about the axis is the view from the opposite side,
// so the right axis makes the scan continue smoothly into its own mirror image. That needs only
// the few views round a "seam", where the two meet: the ends of a half turn, or anywhere in a
// full one.
#pragma once

#include "lib/base/error.h"

#include <stdint.h>

#define MOST_SEAM_VIEWS 32
#define DOUBTFUL_CONFIDENCE 0.5
#define LEAST_SIGNIFICANCE 4 // the best of many chance matches seldom reaches this

// Each seam has `side` views from one side, nearest first, and then `side` from the other side.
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
    double confidence;  // 0 to 1: how well the sides match, how sharply, and how uniquely
    bool may_be_chance; // the features of the two sides may match only by chance
} CenterEstimate;

// Searches the whole detector but the outermost 2 % at each end.
bool center_estimate(const SeamProfiles *profiles, CenterEstimate *estimate, Error *error);

typedef struct {
    double center, standard_error; // in columns
    double significance;           // of the match, in standard deviations of one by chance
} Refinement;

// The steps of center_estimate. center_refine improves a rough centre, given in half columns.
bool center_refine(const SeamProfiles *profiles, int64_t twice_center, Refinement *refinement,
                   Error *error);
// Both write as many values as the profiles have. center_clean removes faulty columns and specks.
// center_keep_moving subtracts the mean over the views.
bool center_clean(float *to, const SeamProfiles *profiles, Error *error);
void center_keep_moving(float *to, const SeamProfiles *profiles);
