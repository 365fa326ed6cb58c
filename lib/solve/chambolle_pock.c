#include "lib/solve/data_term.h"

#include <math.h>

int64_t chambolle_pock_fields(const Variation *variation) {
    const int64_t axes = variation_axes(variation);
    return axes + (variation->ratio > 0 ? axes + axes * (axes + 1) / 2 : 0);
}

// In a strongly convex problem, x's step shrinks by theta in each iteration and the dual step
// grows, which accelerates the method. TGV is not strongly convex in w, so its steps stay fixed.
static StepLengths next_steps(const DataTerm *term, const Variation *variation, double *x_step) {
    const bool is_second_order = variation->ratio > 0;
    const double norm = 4 * variation_axes(variation); // of a difference operator, squared
    const double theta = is_second_order ? 1 : 1 / sqrt(1 + 2 * term->convexity * *x_step);
    StepLengths steps = {*x_step, is_second_order ? term->w_step : 0, .extrapolation = 1 + theta};
    *x_step *= theta;
    steps.p = term->ascent / (norm * *x_step + 2 * steps.w);
    steps.s = term->ascent / (2 * norm * term->w_step);
    return steps;
}

bool chambolle_pock_run(const Problem *problem, const Variation *variation, const DataTerm *term,
                        Error *error) {
    const int axes = variation_axes(variation);
    PrimalDual method = {variation, .workspace = {problem->x->device, .error = error}};
    method.p = space_take(&method.workspace, term->space, axes);
    if (variation->ratio > 0) {
        method.w = space_take(&method.workspace, term->space, axes);
        method.s = space_take(&method.workspace, term->space, axes * (axes + 1) / 2);
    }
    bool ok = tracker_begin(&method.tracker, problem, &method.workspace, error) &&
              term->begin(term->state, &method, error);
    for (double x_step = term->x_step; ok && tracker_goes_on(&method.tracker);) {
        ok = term->iterate(term->state, &method, next_steps(term, variation, &x_step), error) &&
             tracker_step(&method.tracker, error);
    }
    ok = ok && (!term->end || term->end(term->state, error));
    tracker_release(&method.tracker);
    workspace_free(&method.workspace);
    return ok;
}
