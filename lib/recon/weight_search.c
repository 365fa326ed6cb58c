// Choosing the weight of the variation: hold out every eighth view, reconstruct from the rest, and
// see how well the result predicts them. Too little weight fits noise and streaks, too much blurs;
// either shows in the views that the solver never saw.
//
// That alone picks too little where the noise is low. A grid of pixels cannot hold a sharp edge,
// and ringing predicts the views better than the true pixel means do. So a floor that grows with
// the contrast is added in quadrature; it dims a lone pixel by about 2 % of the contrast. It and
// the margin were fitted on 27 scans of discs and of Shepp and Logan's head, with 12 to 128 views
// and up to 4 % noise, where they brought the worst loss against the best weight from 4.2 dB to
// 0.7.

#include "lib/recon/iterative_parts.h"

#include "lib/base/sorting.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define PERIOD 8
#define FLOOR 0.028 // times the contrast and the number of views
#define MARGIN 1.3  // for the views held out, and because too much costs less than too little
#define MOST_TRIALS 14
#define NOISE_SAMPLES 20000

typedef struct {
    const Iterative *iterative;
    const ReconSlab *sample;
    Problem problem;
    const float *data;
    HeldOut held;
    double floor;
    int trials;
} Search;

// From the median second difference along the detector, which edges do not move.
static bool estimate_noise(const Search *search, double *noise, Error *error) {
    const Space range = search->problem.range;
    const int64_t lanes = range.packing.lanes;
    const int64_t count = min64(range.per_slice - 2, NOISE_SAMPLES);
    double *bends = allocate(count, sizeof *bends, error);
    for (int64_t i = 0; bends && i < count; i++) {
        const int64_t slice = i % range.packing.slices;
        const float *at =
            search->data +
            (slice / lanes * range.per_slice + i * (range.per_slice - 2) / count) * lanes +
            slice % lanes;
        bends[i] = fabs((double)at[0] - 2 * at[lanes] + at[2 * lanes]);
    }
    if (bends) {
        *noise = quantile_of(bends, count, 0.5) / (0.6745 * sqrt(6));
    }
    free(bends);
    return bends != NULL;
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
    Buffer *projection = buffer_new(problem.x->device, space_bytes(problem.range), error);
    float *predicted = projection && linop->forward(linop, projection, problem.x, error)
                           ? download_floats(projection, space_floats(linop->range), error)
                           : NULL;
    buffer_free(projection);
    const int64_t run = problem.range.per_slice / search->held.views * problem.range.packing.lanes;
    *misfit = 0;
    for (int64_t view = 0; predicted && view * run < space_floats(linop->range); view++) {
        for (int64_t i = view * run; is_held_out(search->held, view) && i < (view + 1) * run; i++) {
            *misfit += pow(predicted[i] - search->data[i], 2);
        }
    }
    free(predicted);
    return predicted != NULL;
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
                   const float *data, double *weight, Error *error) {
    // The data of a user's matrix need not come in views; then single samples are held out.
    const int64_t views = self->matrix && sample->geometry.view_count < PERIOD
                              ? problem->range.per_slice
                              : sample->geometry.view_count;
    if (views < 3) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "lambda",
                       "Choosing lambda takes three views or more. Give it as a number.");
    }
    const int64_t period = min64(views, PERIOD);
    Search search = {self, sample, *problem, data, .held = {views, period, period / 2}};
    search.problem.iterations = self->matrix ? 500 : 60;
    search.problem.tolerance = self->matrix ? 1e-4 : 3e-4;
    double noise = 0;
    if (!estimate_noise(&search, &noise, error)) {
        return false;
    }
    const double seen = column_squares(self, &sample->geometry);
    search.floor = FLOOR * self->contrast * seen;
    // The data's largest value is about 1 here.
    *weight = fmax(0.7 * fmax(noise, 1e-3) * sqrt(seen), search.floor / 2);
    if (!descend(&search, weight, error)) {
        return false;
    }
    *weight = hypot(MARGIN * *weight, search.floor);
    return true;
}
