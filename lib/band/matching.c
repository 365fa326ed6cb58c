// Gauss and Newton's method, from coarse frames to fine ones. moves.h has its step.

#include "lib/band/matching.h"

#include "lib/band/pyramid.h"
#include "lib/band/strays.h"
#include "lib/base/system.h"

#include <stdlib.h>
#include <string.h>

// In thicker rows than these, a search from near the solution could lose its way.
#define THICKEST_NEAR 4
#define LONGEST_STEP 1.5 // pixels of the level
// A level is done when its steps are this short, or are fairly short and shrink no more.
#define SETTLED 0.007
#define STALLED 0.1
#define LEAST_SHRINKING 0.9

typedef struct {
    int rounds, iterations; // of the solver in each round
} Effort;

// The finest level costs most, and has little left to do. The coarsest settles the slow drifts.
static const Effort FINEST = {4, 8};
static const Effort MIDDLE = {16, 20};
static const Effort COARSEST = {16, 40};

// Returns the root mean square of the step. Raising all views alike only moves the sample, so that
// is left out.
static double take_step(const Moves *moves, Matching *matching) {
    const int64_t views = moves->views.count;
    double squares = 0;
    double rise = 0;
    for (int64_t view = 0; view < views; view++) {
        rise += moves->shifts[view] / (double)views;
    }
    for (int64_t i = 0; i < 2 * views; i++) {
        const double step = fmax(
            fmin(i % 2 ? moves->shifts[views + i / 2] : moves->shifts[i / 2] - rise, LONGEST_STEP),
            -LONGEST_STEP);
        matching->shifts[i] += step;
        squares += step * step;
    }
    const double most = LONGEST_STEP / (double)moves->band->frames.width;
    matching->tilt += fmax(fmin(moves->tilt, most), -most);
    return sqrt(squares / (double)views);
}

static bool match_level(Device *device, const Band *band, Effort effort, MovesSpec spec,
                        Matching *matching, const Monitor *monitor, Error *error) {
    double *misfit = &matching->fine_misfit;
    Moves moves;
    bool ok = moves_open(&moves, device, band, spec, monitor, error);
    bool is_done = false;
    double last_step = INFINITY;
    for (int round = 0; ok && !is_done && round < effort.rounds; round++) {
        const Monitor part =
            monitor_part(monitor, (double)round / effort.rounds, (round + 1.0) / effort.rounds);
        ok = moves_linearise(&moves, matching->shifts, matching->tilt, error);
        // The volume has the first claim on what either could explain. A step without the pattern
        // would undo what the level before has found.
        if (ok && round == 0) {
            const Monitor start = monitor_part(monitor, 0, 0);
            ok = moves_solve(&moves, effort.iterations, &start, misfit, error);
            moves.has_pattern = true;
        }
        ok = ok && moves_solve(&moves, effort.iterations, &part, misfit, error);
        const double step = ok ? take_step(&moves, matching) : 0;
        is_done = step < SETTLED || (step < STALLED && step > LEAST_SHRINKING * last_step);
        last_step = step;
    }
    moves_close(&moves);
    return ok;
}

static bool match_levels(Device *device, const Pyramid *pyramid, int coarsest, int finest,
                         Matching *matching, const Monitor *monitor, Error *error) {
    bool ok = true;
    for (int level = coarsest; ok && level >= finest; level--) {
        const Band *band = &pyramid->levels[level];
        const double *pixel = pyramid->pixels[level];
        const bool is_top = level == pyramid->count - 1;
        const Monitor part =
            monitor_part(monitor, is_top ? 0 : ldexp(1, -level - 1), ldexp(1, -level));
        const Effort effort = band->frames.width <= COARSEST_WIDTH ? COARSEST
                              : level > 0                          ? MIDDLE
                                                                   : FINEST;
        MovesSpec spec = matching->spec;
        spec.moves_rows = spec.moves_rows && !(matching->is_near && pixel[0] > THICKEST_NEAR);
        for (int64_t i = 0; i < 2 * band->frames.views; i++) {
            matching->shifts[i] /= pixel[i % 2];
        }
        ok = match_level(device, band, effort, spec, matching, &part, error);
        for (int64_t i = 0; i < 2 * band->frames.views; i++) {
            matching->shifts[i] *= pixel[i % 2];
        }
        matching->misfit = is_top ? matching->fine_misfit : matching->misfit;
    }
    return ok;
}

// Searches down to a level with thick rows and without, and keeps the better result.
static bool match_both_ways(Device *device, const Pyramid *pyramid, int finest, Matching *matching,
                            const Monitor *monitor, Error *error) {
    const FrameSample *frames = &pyramid->levels[0].frames;
    const int top = pyramid->count - 1;
    const Monitor quiet = monitor_part(monitor, 0, 0);
    Matching near = {0};
    const bool ok = matching_copy_as_start(&near, matching, frames->views, error) &&
                    match_levels(device, pyramid, top, finest, &near, &quiet, error) &&
                    match_levels(device, pyramid, top, finest, matching, monitor, error);
    if (ok) {
        const RowTrust trust = rows_to_trust(frames, matching->start, matching->shifts, near.shifts,
                                             matching->fine_misfit / near.fine_misfit);
        matching->has_strayed = trust == TRUST_NEITHER;
        if (trust != TRUST_THICK_ROWS) {
            matching_adopt(matching, &near, frames->views);
        }
    }
    free(near.shifts);
    return ok;
}

bool band_match(Device *device, const Band *band, Matching *matching, const Monitor *monitor,
                Error *error) {
    Pyramid pyramid;
    const int64_t fewest_rows =
        max64(FEWEST_MOVING_ROWS, matching->spec.is_halved * band->frames.rows / THICKEST_NEAR);
    bool ok = pyramid_build(&pyramid, band, fewest_rows, error);
    int level = pyramid.count - 1;
    if (ok && matching->spec.moves_rows && !matching->is_near &&
        pyramid.pixels[level][0] > THICKEST_NEAR) {
        // They are compared in the thinnest rows that cost little.
        while (pyramid.pixels[level][0] > 1 + band->has_rays) {
            level--;
        }
        ok = match_both_ways(device, &pyramid, level--, matching, monitor, error);
    }
    ok = ok && match_levels(device, &pyramid, level, 0, matching, monitor, error);
    pyramid_free(&pyramid);
    return ok;
}

bool matching_copy_as_start(Matching *copy, const Matching *matching, int64_t views, Error *error) {
    *copy = *matching;
    copy->is_near = true;
    if ((copy->shifts = allocate(2 * views, sizeof *copy->shifts, error))) {
        memcpy(copy->shifts, matching->shifts, 2 * (size_t)views * sizeof *copy->shifts);
    }
    return copy->shifts != NULL;
}

void matching_adopt(Matching *matching, const Matching *better, int64_t views) {
    memcpy(matching->shifts, better->shifts, 2 * (size_t)views * sizeof *better->shifts);
    matching->tilt = better->tilt;
    matching->misfit = better->misfit;
    matching->fine_misfit = better->fine_misfit;
}

double matching_pixel_at(const Matching *matching, const FrameSample *frames, int64_t view,
                         double row, double column) {
    const Orbit *orbit = &frames->orbit;
    const double *shift = matching->shifts + 2 * view;
    return sample_at(
        frames, view, row + shift[0] - matching->tilt * (column - orbit->center) / orbit->row_pitch,
        column + shift[1] + matching->tilt * (row - orbit->center_row) * orbit->row_pitch);
}

void remove_translation(const FrameSample *frames, double *shifts, bool spares_mean) {
    const double count = (double)frames->views;
    double means[3] = {0};
    for (int64_t view = 0; spares_mean && view < frames->views; view++) {
        means[0] += cos(frames->angles[view]) / count;
        means[1] += sin(frames->angles[view]) / count;
    }
    double cc = 0;
    double cs = 0;
    double ss = 0;
    double sums[2] = {0};
    for (int64_t view = 0; view < frames->views; view++) {
        const double c = cos(frames->angles[view]) - means[0];
        const double s = sin(frames->angles[view]) - means[1];
        cc += c * c;
        cs += c * s;
        ss += s * s;
        sums[0] += c * shifts[2 * view];
        sums[1] += s * shifts[2 * view];
    }
    const double determinant = cc * ss - cs * cs;
    for (int64_t view = 0; determinant > 1e-4 * count * count && view < frames->views; view++) {
        shifts[2 * view] -= ((ss * sums[0] - cs * sums[1]) * cos(frames->angles[view]) +
                             (cc * sums[1] - cs * sums[0]) * sin(frames->angles[view])) /
                            determinant;
    }
}
