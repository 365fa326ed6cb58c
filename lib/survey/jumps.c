#include "lib/survey/jumps.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FEWEST_VIEWS 48
#define FEWEST_BINS 32
#define REACH 3             // bins that a bend looks to each side
#define LEAST_AGREEMENT 0.6 // the correlation between what two sets of columns say
#define LEAST_DAMPING 0.01
#define ROUNDS 4   // A jump of over a bin is found in several steps.
#define SWEEPS 200 // of Gauss and Seidel's method

// A view's offset from the mean of its neighbours is `seen / expected`. It is measured twice, in
// alternate quarters of the detector. Slopes are compared, so that a flickering beam does not
// count.
typedef struct {
    double seen[2], expected[2];
} Offset;

static Offset measure_offset(const Overview *overview, const double *jumps, int64_t view) {
    Offset offset = {0};
    float lines[4][MOST_OVERVIEW_BINS];
    const int64_t width = overview->width;
    for (int64_t row = 0; row < overview->rows; row++) {
        for (int i = 0; i < 3; i++) {
            memcpy(lines[i], overview_line(overview, view + i - 1, row),
                   (size_t)width * sizeof(float));
            line_shift(lines[i], width, jumps[view + i - 1], lines[3]);
        }
        for (int64_t x = 0; x < width; x++) {
            lines[3][x] = (lines[0][x] + lines[2][x]) / 2;
        }
        for (int64_t x = 2 * (int64_t)REACH; x < width - 2 * (int64_t)REACH; x++) {
            const double bend = bend_at(lines[3] + x);
            offset.seen[4 * x / width % 2] +=
                bend * (slope_at(lines[3] + x) - slope_at(lines[1] + x));
            offset.expected[4 * x / width % 2] += bend * bend;
        }
    }
    return offset;
}

// The rotation cancels only if the view lies midway between its neighbours.
static bool is_midway(const double *angles, int64_t view) {
    const double step = angles[view + 1] - angles[view];
    return fabs(step - (angles[view] - angles[view - 1])) < 0.2 * fabs(step) && fabs(step) < 0.1;
}

static double offset_of(const double *jumps, int64_t view) {
    return jumps[view] - (jumps[view - 1] + jumps[view + 1]) / 2;
}

// Finds the jumps that minimise sum(weights (offset_of(jumps) - offsets)^2) + damping sum(jumps^2).
static void solve_jumps(const double *offsets, const double *weights, int64_t views, double damping,
                        double *jumps) {
    for (int64_t i = 0; i < SWEEPS * views; i++) {
        const int64_t view = i % views;
        double pull = -damping * jumps[view];
        double stiffness = damping;
        for (int64_t near = max64(view - 1, 1); near <= min64(view + 1, views - 2); near++) {
            const double share = near == view ? 1 : -0.5;
            pull += weights[near] * share * (offsets[near] - offset_of(jumps, near));
            stiffness += weights[near] * share * share;
        }
        jumps[view] += pull / stiffness;
    }
}

// Returns how well the two measurements of the offsets correlate.
static double measure_offsets(const Overview *overview, const double *angles, const double *jumps,
                              double *offsets, double *weights) {
    double products[3] = {0};
    for (int64_t view = 1; view < overview->views - 1; view++) {
        const Offset offset =
            is_midway(angles, view) ? measure_offset(overview, jumps, view) : (Offset){0};
        const bool counts = offset.expected[0] * offset.expected[1] > 0;
        weights[view] = counts;
        if (counts) {
            const double one = offset.seen[0] / offset.expected[0];
            const double other = offset.seen[1] / offset.expected[1];
            offsets[view] = offset_of(jumps, view) + (offset.seen[0] + offset.seen[1]) /
                                                         (offset.expected[0] + offset.expected[1]);
            products[0] += one * one;
            products[1] += one * other;
            products[2] += other * other;
        }
    }
    return products[1] > 0 ? products[1] / sqrt(products[0] * products[2]) : 0;
}

bool jumps_from_neighbours(const Overview *overview, const double *angles, double *jumps,
                           double *deviation, Error *error) {
    const int64_t views = overview->views;
    *deviation = 0;
    if (views < FEWEST_VIEWS || overview->width < FEWEST_BINS) {
        return true;
    }
    double *offsets = allocate(2 * views, sizeof *offsets, error);
    if (!offsets) {
        return false;
    }
    double *weights = offsets + views;
    memset(jumps, 0, (size_t)views * sizeof *jumps);
    const double agreement = measure_offsets(overview, angles, jumps, offsets, weights);
    for (int round = 0; agreement > LEAST_AGREEMENT && round < ROUNDS; round++) {
        if (round > 0) {
            measure_offsets(overview, angles, jumps, offsets, weights);
        }
        // This damping is about the variance of an offset's error over that of a jump.
        solve_jumps(offsets, weights, views, fmax((1 - agreement) / 4, LEAST_DAMPING), jumps);
    }
    for (int64_t view = 0; view < views; view++) {
        *deviation = hypot(*deviation, jumps[view] / sqrt((double)views));
    }
    free(offsets);
    return true;
}
