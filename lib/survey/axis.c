#include "lib/survey/axis.h"

#include "lib/array/shape.h"
#include "lib/base/numbers.h"
#include "lib/base/sorting.h"
#include "lib/base/system.h"
#include "lib/survey/opposites.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FEWEST_VIEWS 8
#define FEWEST_ROWS 3
#define LEAST_CONFIDENCE 0.25 // of a row that counts
#define LEAST_SCATTER 0.02    // columns, of the rows' centres about their line
#define MOST_SCATTER 0.5
#define SIGNIFICANCE 4
#define MARGIN 4        // bins beside the sample
#define LEAST_JUMP 0.01 // bins

typedef struct {
    double column, mass;
    double variance; // of the column, for a noise of 1 in each bin
} Centroid;

// The bins of a view's summed rows that hold the sample. Air far from a thin sample would add most
// of the noise to its centre of mass. A faint sample has no sure ends, and gets all bins.
static Range sample_bins(const double *sums, int64_t width, double noise) {
    int64_t first = width;
    int64_t last = 0;
    double highest = 0;
    for (int64_t x = 1; x < width; x++) {
        const double level = fmin(sums[x - 1], sums[x]);
        first = level > 3 * noise ? min64(first, x - 1) : first;
        last = level > 3 * noise ? x : last;
        highest = fmax(highest, level);
    }
    first = max64(first - MARGIN, 0);
    return highest > 10 * noise ? range_of(first, min64(last + MARGIN + 1, width) - first)
                                : range_of(0, width);
}

static Centroid centroid_of(const Overview *overview, int64_t view, double air, double noise) {
    const double rows = (double)overview->rows;
    double sums[MOST_OVERVIEW_BINS] = {0};
    for (int64_t row = 0; row < overview->rows; row++) {
        const float *line = overview_line(overview, view, row);
        for (int64_t x = 0; x < overview->width; x++) {
            sums[x] += line[x] - air;
        }
    }
    const Range bins = sample_bins(sums, overview->width, noise * sqrt(rows));
    double mass = 0;
    double moment = 0;
    for (int64_t x = bins.start; x < bins.start + bins.count; x++) {
        mass += sums[x];
        moment += sums[x] * (double)x;
    }
    return (Centroid){moment / mass, mass, rows * pow((double)bins.count, 3) / 12 / (mass * mass)};
}

// Inverts a symmetric matrix in place, by Gauss and Jordan.
static void invert(double matrix[3][3]) {
    for (int pivot = 0; pivot < 3; pivot++) {
        const double scale = 1 / matrix[pivot][pivot];
        matrix[pivot][pivot] = 1;
        for (int k = 0; k < 3; k++) {
            matrix[pivot][k] *= scale;
        }
        for (int row = 0; row < 3; row++) {
            const double factor = row == pivot ? 0 : matrix[row][pivot];
            matrix[row][pivot] -= factor;
            for (int k = 0; k < 3; k++) {
                matrix[row][k] -= factor * matrix[pivot][k];
            }
        }
    }
}

// A beam whose shape flickers moves the centre of mass too. Only a sample that jumps takes its
// edges along. Each view is compared with its two neighbours, to leave out the rotation.
static bool edges_follow(const Overview *overview, const double *jumps) {
    const int64_t step = overview->rows * overview->width;
    double seen = 0;
    double expected = 0;
    for (int64_t view = 1; view < overview->views - 1; view++) {
        const double jump = jumps[view - 1] - 2 * jumps[view] + jumps[view + 1];
        for (int64_t row = 0; row < overview->rows; row++) {
            const float *line = overview_line(overview, view, row);
            for (const float *at = line + 3; at < line + overview->width - 3; at++) {
                const double weight = jump * bend_at(at);
                seen += weight * (2 * slope_at(at) - slope_at(at - step) - slope_at(at + step));
                expected += weight * jump * (bend_at(at - step) + bend_at(at + step)) / 2;
            }
        }
    }
    return expected > 0 && seen > expected / 2;
}

void centroid_fit(const Overview *overview, const double *angles, double air, double noise,
                  CentroidFit *fit, double *jumps) {
    const int64_t views = overview->views;
    *fit = (CentroidFit){.standard_error = INFINITY};
    if (views < FEWEST_VIEWS) {
        return;
    }
    double normal[3][3] = {0};
    double sums[3] = {0};
    double mass = 0;
    double of_noise = 0;
    for (int64_t view = 0; view < views; view++) {
        const Centroid centroid = centroid_of(overview, view, air, noise);
        const double terms[] = {1, cos(angles[view]), sin(angles[view])};
        jumps[view] = centroid.column;
        mass += centroid.mass / (double)views;
        of_noise += noise * noise * centroid.variance / (double)views;
        for (int i = 0; i < 9; i++) {
            normal[i / 3][i % 3] += terms[i / 3] * terms[i % 3];
            sums[i / 3] += i % 3 == 0 ? terms[i / 3] * centroid.column : 0;
        }
    }
    invert(normal);
    double solution[3] = {0};
    for (int i = 0; i < 9; i++) {
        solution[i / 3] += normal[i / 3][i % 3] * sums[i % 3];
    }
    double squares = 0;
    double quick = 0;
    for (int64_t view = 0; view < views; view++) {
        jumps[view] -=
            solution[0] + solution[1] * cos(angles[view]) + solution[2] * sin(angles[view]);
        squares += jumps[view] * jumps[view] / (double)views;
        quick += view ? pow(jumps[view] - jumps[view - 1], 2) / (2 * (double)(views - 1)) : 0;
    }
    // Jumps average out over the views. What changes slowly does not.
    const double variance = normal[0][0] * (quick + fmax(squares - 1.3 * quick, 0) * (double)views);
    if (mass > 0 && variance >= 0 && isfinite(variance + solution[0])) {
        *fit = (CentroidFit){solution[0], sqrt(variance), sqrt(fmax(quick - 3 * of_noise, 0))};
    }
    fit->jitter = fit->jitter > LEAST_JUMP && edges_follow(overview, jumps) ? fit->jitter : 0;
}

static bool center_of_row(const SeamProfiles *profiles, int64_t row, float *spare,
                          CenterEstimate *estimate, Error *error) {
    for (int64_t view = 0; view < seams_view_count(profiles->seams); view++) {
        memcpy(spare + view * profiles->width,
               profiles->values + (view * profiles->rows + row) * profiles->width,
               (size_t)profiles->width * sizeof *spare);
    }
    return center_estimate(&(SeamProfiles){profiles->seams, spare, 1, profiles->width}, estimate,
                           error);
}

// This is Theil and Sen's line, which a few rows with a wrong centre do not move.
static double significant_slope(const double *rows, const double *centers, int count) {
    double values[MOST_SURVEYED_ROWS * MOST_SURVEYED_ROWS];
    int64_t pairs = 0;
    for (int i = 0; i < count; i++) {
        for (int k = 0; k < i; k++) {
            values[pairs++] = (centers[i] - centers[k]) / (rows[i] - rows[k]);
        }
    }
    const double slope = quantile_of(values, pairs, 0.5);
    for (int i = 0; i < count; i++) {
        values[i] = centers[i] - slope * rows[i];
    }
    const double offset = quantile_of(values, count, 0.5);
    for (int i = 0; i < count; i++) {
        values[i] = fabs(values[i] - offset);
    }
    const double scatter = fmax(quantile_of(values, count, 0.75), LEAST_SCATTER);
    const double lean = fabs(slope) * (rows[count - 1] - rows[0]);
    return scatter < fmax(MOST_SCATTER, lean / 20) &&
                   lean > SIGNIFICANCE * scatter * sqrt(12.0 / count)
               ? slope
               : 0;
}

bool axis_slope(const SeamProfiles *profiles, const Overview *overview, const double *angles,
                int64_t bin, double *slope, Error *error) {
    double rows[MOST_SURVEYED_ROWS] = {0};
    double centers[MOST_SURVEYED_ROWS] = {0};
    int count = 0;
    float *spare = allocate(MOST_SEAM_VIEWS * profiles->width, sizeof *spare, error);
    bool ok = spare != NULL;
    for (int64_t row = 0; ok && profiles->rows >= FEWEST_ROWS && row < profiles->rows; row++) {
        CenterEstimate estimate;
        ok = center_of_row(profiles, row, spare, &estimate, error);
        if (ok && estimate.confidence >= LEAST_CONFIDENCE) {
            rows[count] = (double)row;
            centers[count++] = estimate.center;
        }
    }
    free(spare);
    OppositeFit fits[MOST_SURVEYED_ROWS + 1];
    const bool asks_all =
        ok && profiles->rows >= FEWEST_ROWS && 4 * (int64_t)count < 3 * profiles->rows;
    ok = ok && (!asks_all || opposites_fit(overview, angles, fits, error));
    int matched = 0;
    for (int64_t row = 0; ok && asks_all && row < profiles->rows; row++) {
        matched += fits[row].doubt <= 1;
    }
    for (int64_t row = 0, kept = 0; matched > count && row < profiles->rows; row++) {
        if (fits[row].doubt <= 1) {
            rows[kept] = (double)row;
            centers[kept++] = fits[row].center * (double)bin;
        }
    }
    count = matched > count ? matched : count;
    *slope = ok && count >= FEWEST_ROWS ? significant_slope(rows, centers, count) : 0;
    return ok;
}
