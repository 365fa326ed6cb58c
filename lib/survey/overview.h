// A small sample of a scan on the host: every view of a few rows, with the columns binned.
#pragma once

#include "lib/base/error.h"

#include <stdint.h>

#define MOST_SURVEYED_ROWS 8
#define MOST_OVERVIEW_BINS 256

typedef struct {
    float *values; // line integrals (view, row, bin)
    int64_t views, rows, width;
    double *masses; // the mean line integral of each view, as it was read
} Overview;

static inline float *overview_line(const Overview *overview, int64_t view, int64_t row) {
    return overview->values + (view * overview->rows + row) * overview->width;
}

// The views from `first` on, as an overview of their own that shares the values.
static inline Overview overview_within(const Overview *all, int64_t first, int64_t count) {
    return (Overview){overview_line(all, first, 0), count, all->rows, all->width,
                      all->masses + first};
}

// The slope and the bend of a line, over five and seven bins so that noise counts less.
static inline double slope_at(const float *at) {
    return at[2] - at[-2];
}

static inline double bend_at(const float *at) {
    return (slope_at(at + 1) - slope_at(at - 1)) / 2;
}

// Fills in the masses.
void overview_weigh(Overview *overview);
// The mean of the views, as (row, bin). `is_skipped` may be NULL.
typedef double MeanView[MOST_SURVEYED_ROWS][MOST_OVERVIEW_BINS];
void overview_mean(const Overview *overview, const bool *is_skipped, MeanView mean);
// Moves the views that are not skipped to the front. The masses are then no longer known.
void overview_drop(Overview *overview, const bool *is_skipped);
// Takes out the narrow stripes that all views share, and gives the mean of what is left.
void overview_remove_stripes(Overview *overview, MeanView mean);

// Each value becomes the one `by` columns further on. `spare` has room for a line.
void line_shift(float *line, int64_t width, double by, float *spare);
