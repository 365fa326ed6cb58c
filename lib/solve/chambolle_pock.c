#include "lib/solve/chambolle_pock.h"

#include "lib/solve/tracker.h"

#include <stdio.h>

#define RELAXATION 1.7
#define PASSES 6        // on the variation's dual, in each iteration
#define WARM_PASSES 60  // in the first from a warm start, where that dual is unknown
#define ASCENT 1.4      // its step, over the inverse Lipschitz bound; near 2 the relaxation rings
#define SLOPE_STEP 0.05 // of TGV's slopes, relative to x's, since they are far smaller than x

typedef struct {
    const Problem *problem;
    const Variation *variation;
    const Steps *steps;
    Device *device;
    ShortText data_options, variation_options;
    Tracker tracker;
    Buffer *work, *residual, *q;                      // in the range
    Buffer *iterate, *target, *p, *w, *w_iterate, *s; // in the domain; problem->x is the estimate
} Solver;

int64_t chambolle_pock_bytes(Space domain, Space range, const Variation *variation) {
    const int64_t axes = variation_axes(variation);
    const int64_t fields = 2 + axes + (variation->ratio > 0 ? 2 * axes + axes * (axes + 1) / 2 : 0);
    return fields * space_bytes(domain) + 3 * space_bytes(range) + tracker_bytes(domain, range);
}

static bool step_data_dual(const Solver *self, bool is_first, Error *error) {
    const Problem *problem = self->problem;
    const Steps *steps = self->steps;
    const Launch launch =
        launch_in_space("data_term.cl", "compare_with_data", &self->data_options, problem->range);
    return problem->linop->forward(problem->linop, self->work, problem->x, error) &&
           LAUNCH(self->device, &launch, error, ARG_BUFFER(self->work), ARG_BUFFER(self->residual),
                  ARG_BUFFER(self->q), ARG_BUFFER(problem->data), ARG_BUFFER(steps->dual_factors),
                  ARG_FLOAT(RELAXATION), ARG_INT(is_first), ARG_INT(space_plane(problem->range)),
                  ARG_BUFFER(self->tracker.sums[0])) &&
           tracker_collect(&self->tracker, problem->range, TOTAL_MISFIT, TOTAL_AUXILIARY, error) &&
           (steps->dual_factors ||
            (steps->apply_dual(steps->context, self->work, error) &&
             vector_combine(self->q, 1, self->work, 1, problem->linop->range, error)));
}

static bool adopt_residual(const Solver *self, Error *error) {
    const Problem *problem = self->problem;
    const Launch launch =
        launch_in_space("data_term.cl", "adopt_residual", &self->data_options, problem->range);
    return LAUNCH(
        self->device, &launch, error, ARG_BUFFER(self->q), ARG_BUFFER(self->residual),
        ARG_BUFFER(self->tracker.totals), ARG_INT(space_plane(problem->range)),
        ARG_INT(space_plane((Space){problem->domain.packing, problem->domain.packing.groups})));
}

static bool pass_over_variation(const Solver *self, bool is_first, bool is_last, Error *error) {
    const Problem *problem = self->problem;
    const Variation *variation = self->variation;
    const Space domain = problem->domain;
    const double step = self->steps->primal;
    const double slope_step = variation->ratio > 0 ? SLOPE_STEP * step : 0;
    const double norm = 4 * variation_axes(variation); // of a difference operator, squared
    const cl_float2 descent = {{(float)step, (float)slope_step}};
    const cl_float2 ascent = {{(float)(ASCENT / (norm * step + 2 * slope_step)),
                               (float)(ASCENT / (2 * norm * SLOPE_STEP * step))}};
    const cl_int4 size = {
        {(cl_int)problem->nx, (cl_int)problem->ny, (cl_int)domain.packing.slices}};
    const Launch primal =
        launch_in_space("variation.cl", "primal", &self->variation_options, domain);
    const Launch dual = launch_in_space("variation.cl", is_last ? "dual_and_measure" : "dual",
                                        &self->variation_options, domain);
    const KernelArgument arguments[] = {
        ARG_BUFFER(self->p),         ARG_BUFFER(self->s),
        ARG_BUFFER(problem->x),      ARG_BUFFER(self->w),
        ARG(cl_float2, ascent),      ARG_FLOAT(variation->weight),
        ARG_FLOAT(variation->ratio), ARG_INT(variation->isotropic),
        ARG(cl_int4, size),          ARG_INT(space_plane(domain)),
        ARG_BUFFER(self->iterate),   ARG_BUFFER(self->tracker.sums[0])};
    return LAUNCH(self->device, &primal, error, ARG_BUFFER(problem->x), ARG_BUFFER(self->iterate),
                  ARG_BUFFER(self->target), ARG_BUFFER(self->steps->primal_factors),
                  ARG_BUFFER(self->p), ARG_BUFFER(self->w), ARG_BUFFER(self->w_iterate),
                  ARG_BUFFER(self->s), ARG_BUFFER(self->tracker.active), ARG(cl_float2, descent),
                  ARG_FLOAT(RELAXATION), ARG_INT(is_first), ARG_INT(problem->nonnegative),
                  ARG(cl_int4, size), ARG_INT(space_plane(domain))) &&
           launch_kernel(self->device, &dual, arguments, COUNT_OF(arguments) - (is_last ? 0 : 2),
                         error);
}

static bool iterate(Solver *self, int passes, Error *error) {
    const Problem *problem = self->problem;
    bool ok = problem->linop->adjoint(problem->linop, self->target, self->q, error);
    for (int pass = 0; ok && pass < passes; pass++) {
        ok = pass_over_variation(self, pass == 0, pass == passes - 1, error);
    }
    return ok &&
           tracker_collect(&self->tracker, problem->domain, TOTAL_PENALTY, TOTAL_SIZE, error) &&
           step_data_dual(self, false, error) &&
           tracker_step(&self->tracker, self->variation->weight, error);
}

static void take_buffers(Solver *self, Workspace *workspace) {
    const int64_t range = space_bytes(self->problem->range);
    const int64_t domain = space_bytes(self->problem->domain);
    const int axes = variation_axes(self->variation);
    self->work = workspace_take(workspace, range);
    self->residual = workspace_take(workspace, range);
    self->q = workspace_take(workspace, range);
    self->iterate = workspace_take(workspace, domain);
    self->target = workspace_take(workspace, domain);
    self->p = workspace_take(workspace, axes * domain);
    if (self->variation->ratio > 0) {
        self->w = workspace_take(workspace, axes * domain);
        self->w_iterate = workspace_take(workspace, axes * domain);
        self->s = workspace_take(workspace, axes * (axes + 1) / 2 * domain);
    }
}

bool chambolle_pock_solve(const Problem *problem, const Variation *variation, const Steps *steps,
                          bool is_warm, Error *error) {
    char form[48];
    snprintf(form, sizeof form, "-DAXES=%d -DSECOND_ORDER=%d", variation_axes(variation),
             variation->ratio > 0);
    Workspace workspace = {.device = problem->x->device, .error = error};
    Solver self = {.problem = problem,
                   .variation = variation,
                   .steps = steps,
                   .device = workspace.device,
                   .data_options = packing_options(problem->range.packing, ""),
                   .variation_options = packing_options(problem->domain.packing, form)};
    take_buffers(&self, &workspace);
    const int64_t count = problem->linop->domain;
    bool ok = tracker_begin(&self.tracker, problem, &workspace, error) &&
              (!problem->nonnegative || vector_make_nonnegative(problem->x, count, error)) &&
              vector_combine(self.iterate, 0, problem->x, 1, count, error) &&
              step_data_dual(&self, true, error) && (!is_warm || adopt_residual(&self, error));
    while (ok && tracker_goes_on(&self.tracker)) {
        const int passes = is_warm && self.tracker.done == 0 ? WARM_PASSES : PASSES;
        ok = iterate(&self, variation->weight > 0 ? passes : 1, error);
    }
    tracker_release(&self.tracker);
    workspace_free(&workspace);
    return ok;
}
