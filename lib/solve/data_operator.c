// Chambolle-Pock's data term |Ax - b|^2 / 2 for any operator A, on interleaved slices. With T the
// primal step, M the dual step and r the relaxation, an iteration is
//
//   x = prox(z - T A'q)
//   q = q + r M (A (2x - z) - b - q)
//   z = z + r (x - z)
//
// x is the estimate, z the relaxed iterate, q the data's dual, and prox the variation's proximal
// map.
//
// The proximal map is a few passes of projected ascent on the variation's dual, starting where the
// last iteration ended. Those passes cost little beside a projection, and they need two to four
// times fewer iterations than one joint dual step. The fixed point is the exact minimiser for any
// number of passes.

#include "lib/solve/data_term.h"
#include "lib/solve/slice_values.h"

#define RELAXATION 1.7
#define PASSES 6        // on the variation's dual, in each iteration
#define WARM_PASSES 60  // in a warm start's first iteration, where that dual is unknown
#define ASCENT 1.4      // its step times the Lipschitz bound; near 2 the method oscillates
#define SLOPE_STEP 0.05 // of TGV's slopes, relative to x's, since they are far smaller than x

typedef struct {
    const Problem *problem;
    const Steps *steps;
    bool is_warm;
    Device *device;
    ShortText data_options, variation_options;
    Buffer *work, *residual, *q;          // in the range
    Buffer *iterate, *target, *w_iterate; // in the domain; problem->x is the estimate
    Buffer *lengths;                      // of the primal step, for each slice
} OperatorTerm;

int64_t chambolle_pock_bytes(Space domain, Space range, const Variation *variation) {
    const int64_t fields = chambolle_pock_fields(variation) + 2 +
                           (variation->ratio > 0 ? variation_axes(variation) : 0);
    return fields * space_bytes(domain) + 3 * space_bytes(range) + tracker_bytes(domain, range);
}

static bool step_data_dual(const OperatorTerm *self, const Tracker *tracker, bool is_first,
                           Error *error) {
    const Problem *problem = self->problem;
    const Steps *steps = self->steps;
    const Launch launch = launch_in_space("solve/data_term.cl", "compare_with_data",
                                          &self->data_options, problem->range);
    return problem->linop->forward(problem->linop, self->work, problem->x, error) &&
           LAUNCH(self->device, &launch, error, ARG_BUFFER(self->work), ARG_BUFFER(self->residual),
                  ARG_BUFFER(self->q), ARG_BUFFER(problem->data), ARG_BUFFER(steps->dual_factors),
                  ARG_FLOAT(RELAXATION), ARG_INT(is_first), ARG_INT(space_plane(problem->range)),
                  ARG_BUFFER(tracker->sums[0])) &&
           tracker_collect(tracker, problem->range, TOTAL_MISFIT, TOTAL_AUXILIARY, error) &&
           (steps->dual_factors || (steps->apply_dual(steps->context, self->work, error) &&
                                    vector_combine(self->q, 1, self->work, 1,
                                                   space_floats(problem->linop->range), error)));
}

static bool adopt_residual(const OperatorTerm *self, const Tracker *tracker, Error *error) {
    const Problem *problem = self->problem;
    const Launch launch = launch_in_space("solve/data_term.cl", "adopt_residual",
                                          &self->data_options, problem->range);
    return LAUNCH(self->device, &launch, error, ARG_BUFFER(self->q), ARG_BUFFER(self->residual),
                  ARG_BUFFER(tracker->totals), ARG_INT(space_plane(problem->range)),
                  ARG_INT(problem->domain.packing.groups * packing_parts(problem->domain.packing)));
}

static bool pass_over_variation(const OperatorTerm *self, const PrimalDual *method,
                                StepLengths steps, bool is_first, bool is_last, Error *error) {
    const Problem *problem = self->problem;
    const Tracker *tracker = &method->tracker;
    const Variation *variation = method->variation;
    const Space domain = problem->domain;
    const cl_float2 descent = {{(float)steps.x, (float)steps.w}};
    const cl_float2 ascent = {{(float)steps.p, (float)steps.s}};
    const cl_int4 size = {
        {(cl_int)problem->nx, (cl_int)problem->ny, (cl_int)domain.packing.slices}};
    const Launch primal =
        launch_in_space("solve/variation.cl", "primal", &self->variation_options, domain);
    const Launch dual = launch_in_space("solve/variation.cl", is_last ? "dual_and_measure" : "dual",
                                        &self->variation_options, domain);
    const KernelArgument arguments[] = {
        ARG_BUFFER(method->p),        ARG_BUFFER(method->s),        ARG_BUFFER(problem->x),
        ARG_BUFFER(method->w),        ARG_BUFFER(self->lengths),    ARG(cl_float2, ascent),
        ARG_BUFFER(tracker->weights), ARG_FLOAT(variation->ratio),  ARG_INT(variation->isotropic),
        ARG(cl_int4, size),           ARG_INT(space_plane(domain)), ARG_BUFFER(self->iterate),
        ARG_BUFFER(tracker->sums[0])};
    return LAUNCH(self->device, &primal, error, ARG_BUFFER(problem->x), ARG_BUFFER(self->iterate),
                  ARG_BUFFER(self->target), ARG_BUFFER(self->steps->primal_factors),
                  ARG_BUFFER(method->p), ARG_BUFFER(method->w), ARG_BUFFER(self->w_iterate),
                  ARG_BUFFER(method->s), ARG_BUFFER(tracker->active), ARG_BUFFER(self->lengths),
                  ARG(cl_float2, descent), ARG_FLOAT(RELAXATION), ARG_INT(is_first),
                  ARG_INT(problem->nonnegative), ARG(cl_int4, size),
                  ARG_INT(space_plane(domain))) &&
           launch_kernel(self->device, &dual, arguments, COUNT_OF(arguments) - (is_last ? 0 : 2),
                         error);
}

static bool iterate(void *state, PrimalDual *method, StepLengths steps, Error *error) {
    const OperatorTerm *self = state;
    const Problem *problem = self->problem;
    const Tracker *tracker = &method->tracker;
    const int usual = self->is_warm && tracker->done == 0 ? WARM_PASSES : PASSES;
    const int passes = method->variation->weight > 0 ? usual : 1;
    bool ok = problem->linop->adjoint(problem->linop, self->target, self->q, error);
    for (int pass = 0; ok && pass < passes; pass++) {
        ok = pass_over_variation(self, method, steps, pass == 0, pass == passes - 1, error);
    }
    return ok && tracker_collect(tracker, problem->domain, TOTAL_PENALTY, TOTAL_SIZE, error) &&
           step_data_dual(self, tracker, false, error);
}

static bool begin(void *state, PrimalDual *method, Error *error) {
    OperatorTerm *self = state;
    const Problem *problem = self->problem;
    Workspace *workspace = &method->workspace;
    const int64_t range = space_bytes(problem->range);
    const int64_t domain = space_bytes(problem->domain);
    const int64_t count = space_floats(problem->linop->domain);
    self->lengths = slice_values_upload(workspace, problem->domain.packing, self->steps->primal);
    self->work = workspace_take(workspace, range);
    self->residual = workspace_take(workspace, range);
    self->q = workspace_take(workspace, range);
    self->iterate = workspace_take(workspace, domain);
    self->target = workspace_take(workspace, domain);
    if (method->variation->ratio > 0) {
        self->w_iterate = workspace_take(workspace, variation_axes(method->variation) * domain);
    }
    return !workspace->failed &&
           (!problem->nonnegative || vector_make_nonnegative(problem->x, count, error)) &&
           vector_combine(self->iterate, 0, problem->x, 1, count, error) &&
           step_data_dual(self, &method->tracker, true, error) &&
           (!self->is_warm || adopt_residual(self, &method->tracker, error));
}

bool chambolle_pock_solve(const Problem *problem, const Variation *variation, const Steps *steps,
                          bool is_warm, Error *error) {
    const ShortText form =
        short_text("-DAXES=%d -DSECOND_ORDER=%d", variation_axes(variation), variation->ratio > 0);
    OperatorTerm self = {problem,
                         steps,
                         is_warm,
                         problem->x->device,
                         .data_options = packing_options(problem->range.packing, ""),
                         .variation_options = packing_options(problem->domain.packing, form.text)};
    const DataTerm term = {&self,
                           space_bytes(problem->domain),
                           .x_step = 1, // the kernels scale the steps by each slice's length
                           .w_step = SLOPE_STEP,
                           .ascent = ASCENT,
                           .begin = begin,
                           .iterate = iterate};
    return chambolle_pock_run(problem, variation, &term, error);
}
