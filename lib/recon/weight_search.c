// Choosing the weight of the variation: hold out every eighth view, reconstruct from the rest, and
// see how well the result predicts them. Too little weight fits noise and streaks, too much blurs;
// either shows in the views that the solver never saw.
//
// That alone picks too little where the noise is low. A grid of pixels cannot hold a sharp edge,
// and ringing predicts the views better than the true pixel means do. So a floor that grows with
// the contrast is added in quadrature; it dims a lone pixel by about 2 % of the contrast. It and
// the margin were fitted on discs, on Shepp and Logan's head and on textured samples, with 12 to
// 270 views and up to 5 % noise.

#include "lib/recon/iterative_parts.h"

#include "lib/base/sorting.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define PERIOD 8
#define FLOOR 0.021 // times the contrast and the number of views
#define MARGIN 1.15 // for the views held out, and because too much costs less than too little
#define MOST_TRIALS 14
#define NOISE_SAMPLES 20000

typedef struct {
    const Iterative *iterative;
    const ReconSlab *sample;
    Problem problem;
    float *pieces[2];
    HeldOut held;
    double floor;
    int trials;
} Search;

// From the median second difference along the detector, which edges do not move.
static bool estimate_noise(const Search *search, double *noise, Error *error) {
    const Space range = search->problem.range;
    const int64_t all = space_floats(range);
    const int64_t count = min64(range.per_slice - 2, NOISE_SAMPLES);
    double *bends = allocate(count, sizeof *bends, error);
    bool ok = bends != NULL;
    for (int64_t first = 0; ok && first < all - 2; first += PIECE_FLOATS - 2) {
        const int64_t length = min64(all - first, PIECE_FLOATS);
        ok = read_summary_floats(search->problem.data, first, length, search->pieces[0], error);
        for (int64_t i = 0; ok && i < count; i++) {
            const int64_t at = i % range.packing.slices * range.per_slice +
                               i * (range.per_slice - 2) / count - first;
            if (at >= 0 && at < length - 2) {
                const float *values = search->pieces[0] + at;
                bends[i] = fabs((double)values[0] - 2 * values[1] + values[2]);
            }
        }
    }
    *noise = ok ? quantile_of(bends, count, 0.5) / (0.6745 * sqrt(6)) : 0;
    free(bends);
    return ok;
}

static bool misfit_of_held(const Search *search, const Buffer *predicted, double *misfit,
                           Error *error) {
    const int64_t all = space_floats(search->problem.range);
    const int64_t run = search->problem.range.per_slice / search->held.views;
    bool ok = true;
    *misfit = 0;
    for (int64_t start = 0; ok && start < all; start += PIECE_FLOATS) {
        const int64_t end = min64(start + PIECE_FLOATS, all);
        ok = read_summary_floats(search->problem.data, start, end - start, search->pieces[0],
                                 error) &&
             read_summary_floats(predicted, start, end - start, search->pieces[1], error);
        for (int64_t view = start / run; ok && view * run < end; view++) {
            const int64_t count =
                is_held_out(search->held, view) ? min64((view + 1) * run, end) - start : 0;
            for (int64_t i = max64(view * run - start, 0); i < count; i++) {
                *misfit += pow(search->pieces[1][i] - search->pieces[0][i], 2);
            }
        }
    }
    return ok;
}

static bool try_weight(Search *search, double weight, double *misfit, Error *error) {
    Problem problem = search->problem;
    Linop *linop = problem.linop;
    problem.monitor = monitor_part(&problem.monitor, (double)search->trials / MOST_TRIALS,
                                   (search->trials + 1.0) / MOST_TRIALS);
    search->trials++;
    if (!start_estimate(search->iterative, search->sample, search->held, error) ||
        !solve_variation(search->iterative, search->sample, &problem,
                         weight * search->iterative->unit, NULL, search->held, error)) {
        return false;
    }
    Buffer *projection = space_buffer(problem.x->device, problem.range, 1, error);
    const bool ok = projection && linop->forward(linop, projection, problem.x, error) &&
                    misfit_of_held(search, projection, misfit, error);
    buffer_free(projection);
    return ok;
}

// Doubles or halves while that helps, and ends on the parabola through the last three.
static bool descend(Search *search, double *weight, Error *error) {
    double below = 0;
    double here = 0;
    double above = 0;
    bool ok =
        try_weight(search, *weight, &here, error) && try_weight(search, *weight * 2, &above, error);
    const double factor = above < here ? 2 : 0.5;
    if (above < here) {
        const double first = here;
        *weight *= 2;
        here = above;
        above = first;
    }
    // From here on `above` is the side that was left and `below` the one that is tried.
    while (ok && search->trials < MOST_TRIALS && (factor > 1 || *weight > search->floor / 4) &&
           (ok = try_weight(search, *weight * factor, &below, error))) {
        if (below >= here) {
            const double curvature = above + below - 2 * here;
            *weight *= pow(factor, curvature > 0 ? (above - below) / (2 * curvature) : 0);
            break;
        }
        above = here;
        here = below;
        *weight *= factor;
    }
    return ok;
}

bool weight_search(const Iterative *self, const ReconSlab *sample, const Problem *problem,
                   double *weight, Error *error) {
    // The data of a user's matrix need not come in views; then single samples are held out.
    const int64_t views = self->matrix && sample->geometry.view_count < PERIOD
                              ? problem->range.per_slice
                              : sample->geometry.view_count;
    if (views < 3) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "lambda",
                       "Choosing lambda takes three views or more. Give it as a number.");
    }
    const int64_t period = min64(views, PERIOD);
    Search search = {self, sample, *problem, .held = {views, period, period / 2}};
    search.problem.iterations = self->matrix ? 500 : 60;
    search.problem.tolerance = self->matrix ? 1e-4 : 3e-4;
    double noise = 0;
    search.pieces[0] = allocate(2 * PIECE_FLOATS, sizeof(float), error);
    search.pieces[1] = search.pieces[0] ? search.pieces[0] + PIECE_FLOATS : NULL;
    bool ok = search.pieces[0] && estimate_noise(&search, &noise, error);
    const double seen = column_squares(self);
    search.floor = FLOOR * self->contrast * seen;
    // The data's largest value is about 1 here.
    *weight = fmax(0.7 * fmax(noise, 1e-3) * sqrt(seen), search.floor / 2);
    ok = ok && descend(&search, weight, error);
    *weight = hypot(MARGIN * *weight, search.floor);
    free(search.pieces[0]);
    return ok;
}
