#include "lib/survey/opposites.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define MOST_PAIRS 128
#define FEWEST_PAIRS 16
#define NARROWEST_OVERLAP 6
#define LEAST_COMMON 0.97 // Views with nothing in common have a misfit of 1 times their variance.
#define WORST_MATCH 3     // times the noise
#define SIGNIFICANCE 5    // standard deviations

// For each doubled centre: the squared differences of the mirrored views, their two variances, and
// the squared differences of neighbouring views, which are mostly noise.
typedef struct {
    double misfit[2 * MOST_OVERVIEW_BINS], variance[2 * MOST_OVERVIEW_BINS],
        noise[2 * MOST_OVERVIEW_BINS];
    double lines;
} Match;

static int64_t find_pairs(const double *angles, int64_t views, int64_t pairs[MOST_PAIRS][2]) {
    int64_t count = 0;
    const int64_t tries = min64(views, 2 * (int64_t)MOST_PAIRS);
    for (int64_t i = 0; i < tries && count < MOST_PAIRS; i++) {
        const int64_t view = i * views / tries;
        double nearest = 1.1 * M_PI / (double)views;
        pairs[count][1] = -1;
        for (int64_t other = view + 1; other < views; other++) {
            const double miss = fabs(remainder(angles[other] - angles[view] - M_PI, 2 * M_PI));
            pairs[count][1] = miss < nearest ? other : pairs[count][1];
            nearest = fmin(nearest, miss);
        }
        pairs[count][0] = view;
        count += pairs[count][1] >= 0;
    }
    return count;
}

static void add_pair(Match *match, const float *a, const float *next, const float *b,
                     int64_t width) {
    double steps[MOST_OVERVIEW_BINS + 1] = {0};
    for (int64_t x = 0; x < width; x++) {
        steps[x + 1] = steps[x] + (a[x] - next[x]) * (a[x] - next[x]);
    }
    match->lines++;
    for (int64_t m = NARROWEST_OVERLAP - 1; m < 2 * width - NARROWEST_OVERLAP; m++) {
        const int64_t first = max64(m - width + 1, 0);
        const double count = (double)(m + 1 - 2 * first);
        double sums[2] = {0};
        double squares = 0;
        double products = 0;
        for (int64_t x = first; x <= m - first; x++) {
            const double near = a[x];
            const double far = b[m - x];
            sums[0] += near;
            sums[1] += far;
            squares += near * near + far * far;
            products += near * far;
        }
        const double variance = squares - (sums[0] * sums[0] + sums[1] * sums[1]) / count;
        match->variance[m] += variance;
        match->noise[m] += (steps[m - first + 1] - steps[first]) * (count - 1) / count;
        match->misfit[m] += variance - 2 * (products - sums[0] * sums[1] / count);
    }
}

// The best centre leaves the least misfit beside the noise. Air matches air about any centre, so a
// centre counts only if its views have something in common.
static OppositeFit judge(const Match *match, int64_t width) {
    double ratios[2 * MOST_OVERVIEW_BINS] = {0};
    double chances[2 * MOST_OVERVIEW_BINS] = {0};
    int64_t best = width - 1;
    for (int64_t m = 0; m < 2 * width; m++) {
        const double overlap = (double)max64(width - llabs(m - width + 1), 1);
        chances[m] = SIGNIFICANCE * sqrt(2 / (fmax(match->lines, 1) * overlap));
        const bool counts = match->misfit[m] < (LEAST_COMMON - chances[m]) * match->variance[m] &&
                            match->variance[m] > 1e-7 * match->variance[width - 1];
        ratios[m] =
            counts ? match->misfit[m] / (match->noise[m] + 1e-4 * match->variance[m]) : INFINITY;
    }
    for (int64_t m = 1; m < 2 * width - 1; m++) {
        best = ratios[m] < ratios[best] ? m : best;
    }
    // Any centre that matches nearly as well is a rival.
    double doubt = ratios[best] < WORST_MATCH ? 0 : INFINITY;
    for (int64_t m = 0; m < 2 * width; m++) {
        doubt = ratios[m] < (1.01 + chances[best] / 2) * ratios[best]
                    ? fmax(doubt, (double)llabs(m - best) / 2)
                    : doubt;
    }
    const double bend = ratios[best - 1] - 2 * ratios[best] + ratios[best + 1];
    const double shift =
        bend > 0 && isfinite(bend) ? (ratios[best - 1] - ratios[best + 1]) / (2 * bend) : 0;
    // Beside a centre that does not count, the true one may be among those.
    return (OppositeFit){((double)best + shift) / 2, isfinite(bend) ? doubt : INFINITY};
}

bool opposites_fit(const Overview *overview, const double *angles, OppositeFit *fits,
                   Error *error) {
    int64_t pairs[MOST_PAIRS][2];
    const int64_t count = find_pairs(angles, overview->views, pairs);
    Match *matches = allocate(overview->rows + 1, sizeof *matches, error);
    for (int64_t row = 0; matches && row <= overview->rows; row++) {
        for (int64_t i = 0; row < overview->rows && count >= FEWEST_PAIRS && i < count; i++) {
            add_pair(&matches[row], overview_line(overview, pairs[i][0], row),
                     overview_line(overview, pairs[i][0] + 1, row),
                     overview_line(overview, pairs[i][1], row), overview->width);
        }
        for (int64_t m = 0; row < overview->rows && m < 2 * overview->width; m++) {
            matches[overview->rows].misfit[m] += matches[row].misfit[m];
            matches[overview->rows].variance[m] += matches[row].variance[m];
            matches[overview->rows].noise[m] += matches[row].noise[m];
        }
        matches[overview->rows].lines += row < overview->rows ? matches[row].lines : 0;
        fits[row] = overview->width > NARROWEST_OVERLAP ? judge(&matches[row], overview->width)
                                                        : (OppositeFit){0, INFINITY};
    }
    free(matches);
    return matches != NULL;
}
