#include "lib/survey/turns.h"

#include "lib/array/shape.h"
#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/center/center.h"
#include "lib/survey/opposites.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FEWEST_VIEWS 16
#define FEWEST_BINS 16
#define PAIRS 16
#define SLACK 6 // half bins by which a row's centre may differ, as when the axis is tilted

// The bins that two views share when one is mirrored about `doubled` / 2.
static Range overlap_of(const Overview *overview, int64_t doubled) {
    const int64_t first = max64(doubled - overview->width + 1, 0);
    return range_of(first, max64(min64(doubled, overview->width - 1) - first + 1, 0));
}

// The variance of a[x] - b[start + step * x]. The mean is left out, since the beam may have
// changed.
static double line_misfit(const float *a, const float *b, int64_t start, int64_t step, Range bins) {
    double sum = 0;
    double squares = 0;
    for (int64_t x = bins.start; x < bins.start + bins.count; x++) {
        const double difference = a[x] - b[start + step * x];
        sum += difference;
        squares += difference * difference;
    }
    return bins.count > 1
               ? fmax(squares - sum * sum / (double)bins.count, 0) / (double)(bins.count - 1)
               : INFINITY;
}

static double misfit(const Overview *overview, int64_t a, int64_t b, Range bins) {
    double sum = 0;
    for (int64_t row = 0; row < overview->rows; row++) {
        sum += line_misfit(overview_line(overview, a, row), overview_line(overview, b, row), 0, 1,
                           bins);
    }
    return sum / (double)overview->rows;
}

// Each row of `b` may move by a few bins. It is mirrored about `doubled` / 2 if `step` is -1, and
// shifted by `doubled` if that is 1.
static double least_misfit(const Overview *overview, int64_t a, int64_t b, int64_t doubled,
                           int64_t step) {
    double sum = 0;
    for (int64_t row = 0; row < overview->rows; row++) {
        double least = INFINITY;
        for (int64_t tried = doubled - SLACK; tried <= doubled + SLACK; tried++) {
            const Range bins = overlap_of(overview, step < 0 ? tried : overview->width - 1 - tried);
            least = fmin(least, line_misfit(overview_line(overview, a, row),
                                            overview_line(overview, b, row), tried, step, bins));
        }
        sum += least;
    }
    return sum / (double)overview->rows;
}

static double mirrored_misfit(const Overview *overview, int64_t a, int64_t b, int64_t doubled) {
    return least_misfit(overview, a, b, doubled, -1);
}

// The misfits that other misfits are measured by.
typedef struct {
    double near, far; // of neighbouring views, and of views that are far apart
    double texture;   // of a view and itself, one bin further on
} Scales;

static Scales scales_of(const Overview *overview, Range bins) {
    Scales scales = {0};
    for (int64_t i = 0; i < PAIRS; i++) {
        const int64_t view = i * (overview->views - 1) / PAIRS;
        const int64_t far = (view + overview->views * (3 + i % 4) / 17) % overview->views;
        const float *line = overview_line(overview, view, i % overview->rows);
        scales.near += misfit(overview, view, view + 1, bins) / PAIRS;
        scales.far += misfit(overview, view, far, bins) / PAIRS;
        scales.texture +=
            line_misfit(line, line, 1, 1, range_of(bins.start, bins.count - 1)) / PAIRS;
    }
    return scales;
}

static double seams_misfit(const Overview *overview, const Seams *seams, int64_t doubled) {
    double sum = 0;
    for (int64_t seam = 0; seam < seams->count; seam++) {
        const int64_t *views = seams->views + 2 * seam * seams->side;
        sum += mirrored_misfit(overview, views[0], views[seams->side], doubled);
    }
    return sum / seams->count;
}

typedef struct {
    int64_t doubled;
    double confidence;
    double misfit, share; // of opposite views; and as a share of that of views far apart
} Trial;

static bool try_angles(const Overview *overview, const double *angles, Seams *seams, Trial *trial,
                       Error *error) {
    const int64_t view_size = overview->rows * overview->width;
    float *profiles = allocate(MOST_SEAM_VIEWS * view_size, sizeof *profiles, error);
    CenterEstimate estimate;
    bool ok = profiles && seams_choose(angles, overview->views, seams, error);
    for (int i = 0; ok && i < seams_view_count(seams); i++) {
        memcpy(profiles + i * view_size, overview_line(overview, seams->views[i], 0),
               (size_t)view_size * sizeof *profiles);
    }
    ok = ok && center_estimate(&(SeamProfiles){seams, profiles, overview->rows, overview->width},
                               &estimate, error);
    OppositeFit fits[MOST_SURVEYED_ROWS + 1];
    if (ok && estimate.confidence < DOUBTFUL_CONFIDENCE &&
        (ok = opposites_fit(overview, angles, fits, error)) && fits[overview->rows].doubt <= 1) {
        estimate = (CenterEstimate){fits[overview->rows].center, .confidence = 1};
    }
    if (ok) {
        const int64_t doubled = llround(2 * estimate.center);
        const double opposite = seams_misfit(overview, seams, doubled);
        *trial =
            (Trial){doubled, estimate.confidence, opposite,
                    opposite / (scales_of(overview, overlap_of(overview, doubled)).far + 1e-30)};
    }
    free(profiles);
    return ok;
}

double turn_angle(Turn turn, int64_t view, int64_t count) {
    return (turn.is_full ? 2 * M_PI : M_PI) * (double)view / (double)(count - turn.has_endpoint);
}

static bool try_turn(const Overview *overview, const int64_t *steps, int64_t count, bool is_full,
                     Trial *trial, Error *error) {
    double *angles = allocate(overview->views, sizeof *angles, error);
    for (int64_t view = 0; angles && view < overview->views; view++) {
        angles[view] = turn_angle((Turn){.is_full = is_full}, steps[view], count);
    }
    const bool ok = angles && try_angles(overview, angles, &(Seams){0}, trial, error);
    free(angles);
    return ok;
}

// Sums over what moves in the views, and in the views half the scan later.
typedef struct {
    double products, squares;
    double noise; // the squares of the noise
} Likeness;

// The later views are mirrored about `doubled` / 2 if `step` is -1, and left as they are if it
// is 1.
static Likeness likeness_of_row(const Overview *overview, const int64_t *steps, int64_t count,
                                int64_t row, const double *mean, int64_t doubled, int64_t step) {
    const Range bins = overlap_of(overview, doubled);
    Likeness sums = {0};
    for (int64_t view = 0, other = 0; 2 * view < overview->views - 2;
         view += divide_up(overview->views, 8 * (int64_t)PAIRS)) {
        while (other < overview->views - 1 && steps[other] < steps[view] + count / 2) {
            other++;
        }
        const float *a = overview_line(overview, view, row);
        const float *next = overview_line(overview, view + 1, row);
        const float *b = overview_line(overview, other, row);
        for (int64_t x = bins.start; x < bins.start + bins.count; x++) {
            const int64_t at = step < 0 ? doubled - x : x;
            const double near = a[x] - mean[x];
            const double far = b[at] - mean[at];
            sums.products += near * far;
            sums.squares += (near * near + far * far) / 2;
            sums.noise += (a[x] - next[x]) * (a[x] - next[x]) / 2;
        }
    }
    return sums;
}

static Likeness likeness_add(Likeness a, Likeness b) {
    return (Likeness){a.products + b.products, a.squares + b.squares, a.noise + b.noise};
}

// How well what moves in the views matches its mirror image half the scan later: 1 for a full turn,
// and about 0 for half a turn. It is NAN if little moves beside the noise. `repeats` tells whether
// it matches about as well without the mirror.
static double moving_match(const Overview *overview, const int64_t *steps, int64_t count,
                           int64_t doubled, bool *repeats) {
    MeanView mean;
    overview_mean(overview, NULL, mean);
    Likeness mirrored = {0};
    Likeness straight = {0};
    for (int64_t row = 0; row < overview->rows; row++) {
        Likeness best = {.products = -INFINITY};
        int64_t best_doubled = doubled;
        for (int64_t tried = doubled - SLACK; tried <= doubled + SLACK; tried++) {
            const Likeness sums =
                likeness_of_row(overview, steps, count, row, mean[row], tried, -1);
            best_doubled = sums.products > best.products ? tried : best_doubled;
            best = sums.products > best.products ? sums : best;
        }
        mirrored = likeness_add(mirrored, best);
        straight = likeness_add(
            straight, likeness_of_row(overview, steps, count, row, mean[row], best_doubled, 1));
    }
    const double moving = mirrored.squares - mirrored.noise;
    const double left = mirrored.squares - mirrored.products;
    *repeats = straight.squares - straight.products - left <
               fmin(0.3 * left, 0.3 * moving) + 1e-3 * moving;
    return moving > 0.1 * mirrored.noise ? mirrored.products / moving : NAN;
}

// What speaks for each turn.
typedef struct {
    Trial half, full;
    Scales scales;
    double ends;  // the misfit of the first and the last view
    double match; // see moving_match
    bool repeats;
} Evidence;

static Turn weigh_turns(const Evidence *seen) {
    const Trial half = seen->half;
    const Trial full = seen->full;
    const double near = seen->scales.near;
    const int64_t apart = llabs(half.doubled - full.doubled);
    // A smooth sample matches a full turn loosely, about some other centre.
    const bool half_wins = apart > SLACK && half.confidence > full.confidence &&
                           full.misfit > fmax(2 * near, 3 * half.misfit);
    const bool full_wins = half.misfit > 2 * full.misfit && half.share > full.share;
    // A full turn ends as it began, and half a turn ends with the mirror image.
    const bool returns = seen->ends < 0.5 * seen->scales.far + 2 * near;
    const bool fits_full =
        !half_wins && (returns || full_wins) &&
        (isnan(seen->match) ? full.confidence > half.confidence + 0.3 : seen->match > 0.7);
    // Half a turn of a square lattice nearly repeats itself, as a full turn of an oval does. Its
    // opposite views then match worse than neighbours do, and worse than its two ends.
    const bool is_loose = seen->match < 0.95 && full.misfit > 1.3 * near &&
                          half.misfit < 2 * seen->ends && apart <= 2;
    if (fits_full && !(is_loose && seen->repeats && half.misfit < 0.75 * full.misfit)) {
        const bool is_symmetric = !isnan(seen->match) && (seen->repeats || is_loose);
        return (Turn){true, true, .is_ambiguous = is_symmetric && !full_wins};
    }
    const bool is_half = half_wins || is_loose || seen->match < 0.4 ||
                         (half.share < 0.5 && half.share < 0.8 * full.share);
    return (Turn){is_half, .is_ambiguous = !is_half && seen->scales.far > 3 * near};
}

bool turn_find(const Overview *overview, const int64_t *steps, int64_t count, Turn *turn,
               Error *error) {
    *turn = (Turn){0};
    Trial half;
    Trial full;
    if (overview->views < FEWEST_VIEWS || overview->width < FEWEST_BINS) {
        return true;
    }
    if (!try_turn(overview, steps, count, false, &half, error) ||
        !try_turn(overview, steps, count, true, &full, error)) {
        return false;
    }
    const int64_t last = overview->views - 1;
    const Range all = range_of(0, overview->width);
    Evidence seen = {half, full, scales_of(overview, all), .ends = misfit(overview, 0, last, all)};
    seen.match = moving_match(overview, steps, count, full.doubled, &seen.repeats);
    if (isnan(seen.match) && !overview_has_features(overview)) {
        return true;
    }
    *turn = weigh_turns(&seen);
    // A mirrored view is free to move, which hides the step of a thin sample. The steps that it is
    // compared with must be as free.
    const double first_step =
        turn->is_full ? misfit(overview, 0, 1, all) : least_misfit(overview, 0, 1, 0, 1);
    const double last_step = turn->is_full ? misfit(overview, last - 1, last, all)
                                           : least_misfit(overview, last - 1, last, 0, 1);
    const double seam = turn->is_full ? seen.ends : half.misfit;
    const double wider = turn->is_full ? misfit(overview, 1, last, all)
                                       : mirrored_misfit(overview, 1, last, half.doubled);
    turn->has_endpoint = turn->is_known && steps[0] == 0 && steps[last] == count - 1 &&
                         seam < 0.7 * fmin(first_step, last_step) && wider < 2 * first_step + seam;
    return true;
}

// The misfit of the earliest and the latest view in the same direction, or 0 if there is one turn.
static double turns_misfit(const Overview *overview, const double *angles, double step) {
    double sum = 0;
    double count = 0;
    for (int64_t i = 0; i < PAIRS; i++) {
        const int64_t view = i * overview->views / PAIRS;
        int64_t other = overview->views - 1;
        while (other > view && fabs(remainder(angles[other] - angles[view], 2 * M_PI)) > step) {
            other--;
        }
        if (fabs(angles[other] - angles[view]) > M_PI) {
            sum += misfit(overview, view, other, range_of(0, overview->width));
            count++;
        }
    }
    return count > 1 ? sum / count : 0;
}

static bool are_mirrored(const Overview *overview, const Seams *seams, int64_t doubled) {
    const Range overlap = overlap_of(overview, doubled);
    if (overlap.count < FEWEST_BINS / 2) {
        return false;
    }
    const Scales scales = scales_of(overview, overlap);
    // Layers change far faster than usual where they are seen edge-on.
    double near = scales.near;
    for (int i = 0; seams->side > 1 && i < 2 * seams->count; i++) {
        const int64_t *views = seams->views + (int64_t)i * seams->side;
        near = fmax(near, misfit(overview, views[0], views[1], overlap) / (2 * seams->count));
    }
    return seams_misfit(overview, seams, doubled) <=
           fmax(4 * near + scales.texture / 2, 0.5 * scales.far);
}

bool views_compare(const Overview *overview, const double *angles, double center,
                   Disagreement *found, Error *error) {
    *found = VIEWS_AGREE;
    if (overview->views < FEWEST_VIEWS || overview->width < FEWEST_BINS) {
        return true;
    }
    const double step = fabs(angles[overview->views / 2] - angles[overview->views / 2 - 1]);
    const Scales whole = scales_of(overview, range_of(0, overview->width));
    const double turns = turns_misfit(overview, angles, fmin(step, M_PI / 90));
    if (turns > 4 * whole.near + whole.texture / 4 && turns > 0.25 * whole.far) {
        *found = TURNS_DIFFER;
        return true;
    }
    Seams seams;
    Trial trial;
    if (!seams_choose(angles, overview->views, &seams, error)) {
        return false;
    }
    // Views that hardly change cannot contradict their angles.
    if (seams.gap > 2.5 * step || whole.far < 2 * whole.near + 1e-12 ||
        (!isnan(center) && are_mirrored(overview, &seams, llround(2 * center)))) {
        return true;
    }
    if (!try_angles(overview, angles, &seams, &trial, error)) {
        return false;
    }
    const bool can_tell = overlap_of(overview, trial.doubled).count >= FEWEST_BINS / 2;
    *found = can_tell && !are_mirrored(overview, &seams, trial.doubled) ? OPPOSITE_VIEWS_DIFFER
                                                                        : VIEWS_AGREE;
    return true;
}

bool overview_has_features(const Overview *overview) {
    const Range all = range_of(0, overview->width);
    if (overview->views < 2 || overview->width < FEWEST_BINS / 2) {
        return false;
    }
    const Scales scales = scales_of(overview, all);
    double outline = 0;
    for (int64_t row = 0; row < overview->rows; row++) {
        const float *line = overview_line(overview, overview->views / 2, row);
        outline = fmax(outline, line_misfit(line, line, 0, 0, all));
    }
    // A fixed pattern has an outline too, but one that is no larger than its texture.
    return scales.far > 3 * scales.near + 1e-12 ||
           outline > 1.5 * fmax(scales.near, scales.texture) + 1e-12;
}
