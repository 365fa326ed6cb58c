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
#define PASSES 6              // on the variation's dual, in each iteration
#define WARM_PASSES 60        // in a warm start's first iteration, where that dual is unknown
#define ASCENT 1.4            // its step times the Lipschitz bound; near 2 the method oscillates
#define SLOPE_STEP 0.05       // of TGV's slopes, relative to x's, since they are far smaller than x
#define SMALLEST_FUSED 16     // side of a slice; its work-groups' sums then fit the tracker
#define CPU_STRIP_FLOATS 1024 // The rows of all levels then fit the second-level cache.

typedef struct {
    const Problem *problem;
    const Steps *steps;
    bool is_warm;
    Device *device;
    ShortText data_options, variation_options;
    Buffer *work, *residual, *q;          // in the range
    Buffer *iterate, *target, *w_iterate; // in the domain; problem->x is the estimate
    Buffer *lengths;                      // of the primal step, for each slice
    // The fused passes write to these, which then change places with their originals.
    Buffer *new_iterate, *new_p, *new_s;
} OperatorTerm;

static bool can_fuse(Space domain, const Variation *variation) {
    return !variation->across_slices && !domain.is_on_host &&
           min64(domain.shape.dims[0], domain.shape.dims[1]) >= SMALLEST_FUSED;
}

int64_t chambolle_pock_bytes(Space domain, Space range, const Variation *variation) {
    // The fused passes need second copies of the iterate and of the duals.
    const int64_t fields = chambolle_pock_fields(variation) + 2 +
                           (variation->ratio > 0 ? variation_axes(variation) : 0) +
                           (!can_fuse(domain, variation) ? 0
                            : variation->ratio > 0       ? 6
                                                         : 3);
    return fields * space_bytes(domain) + 3 * space_bytes(range) + tracker_bytes(domain, range);
}

static bool step_data_dual(const OperatorTerm *self, const Tracker *tracker, bool is_first,
                           Error *error) {
    const Problem *problem = self->problem;
    const Steps *steps = self->steps;
    const PagedLaunch launch = launch_in_space("solve/data_term.cl", "compare_with_data",
                                               &self->data_options, problem->range);
    return problem->linop->forward(problem->linop, self->work, problem->x, error) &&
           LAUNCH_PAGED(self->device, &launch, error, ARG_UPDATED(self->work),
                        ARG_UPDATED(self->residual),
                        ARG_PAGED(self->q, 1, steps->dual_factors ? PAGE_UPDATE : PAGE_READ),
                        ARG_READ(problem->data), ARG_READ(steps->dual_factors),
                        ARG_FLOAT(RELAXATION), ARG_INT(is_first), ARG_BUFFER(tracker->sums[0])) &&
           tracker_collect(tracker, problem->range, TOTAL_MISFIT, TOTAL_AUXILIARY, error) &&
           (steps->dual_factors || (steps->apply_dual(steps->context, self->work, error) &&
                                    vector_combine(self->q, 1, self->work, 1,
                                                   space_floats(problem->linop->range), error)));
}

static bool adopt_residual(const OperatorTerm *self, const Tracker *tracker, Error *error) {
    const Problem *problem = self->problem;
    const PagedLaunch launch = launch_in_space("solve/data_term.cl", "adopt_residual",
                                               &self->data_options, problem->range);
    return LAUNCH_PAGED(
        self->device, &launch, error, ARG_UPDATED(self->q), ARG_READ(self->residual),
        ARG_BUFFER(tracker->totals),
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
    const int64_t axes = variation_axes(variation);
    const int64_t pairs = axes * (axes + 1) / 2;
    const PageUse at_first = is_first ? PAGE_UPDATE : PAGE_READ;
    const ShortText options =
        short_text("%s -DIS_FIRST=%d -DHAS_STEPS=%d", self->variation_options.text, is_first,
                   self->steps->primal_factors != NULL);
    PagedLaunch primal = launch_in_space("solve/variation.cl", "primal", &options, domain);
    primal.halo = variation->across_slices;
    PagedLaunch dual = primal;
    dual.kernel = is_last ? "dual_and_measure" : "dual";
    const KernelArgument arguments[] = {ARG_PAGED(method->p, axes, PAGE_UPDATE),
                                        ARG_PAGED(method->s, pairs, PAGE_UPDATE),
                                        ARG_READ(problem->x),
                                        ARG_PAGED(method->w, axes, PAGE_READ),
                                        ARG_BUFFER(self->lengths),
                                        ARG(cl_float2, ascent),
                                        ARG_BUFFER(tracker->weights),
                                        ARG_FLOAT(variation->ratio),
                                        ARG_INT(variation->isotropic),
                                        ARG(cl_int4, size),
                                        ARG_READ(self->iterate),
                                        ARG_BUFFER(tracker->sums[0])};
    return LAUNCH_PAGED(
               self->device, &primal, error, ARG_UPDATED(problem->x),
               ARG_PAGED(is_first ? self->iterate : NULL, 1, PAGE_UPDATE),
               ARG_PAGED(self->target, 1, at_first), ARG_READ(self->steps->primal_factors),
               ARG_PAGED(method->p, axes, PAGE_READ), ARG_PAGED(method->w, axes, PAGE_UPDATE),
               ARG_PAGED(self->w_iterate, axes, at_first), ARG_PAGED(method->s, pairs, PAGE_READ),
               ARG_BUFFER(tracker->active), ARG_BUFFER(self->lengths), ARG(cl_float2, descent),
               ARG_FLOAT(RELAXATION), ARG_INT(problem->nonnegative), ARG(cl_int4, size)) &&
           launch_paged(self->device, &dual, arguments, COUNT_OF(arguments) - (is_last ? 0 : 2),
                        error);
}

static bool pass_one_by_one(const OperatorTerm *self, const PrimalDual *method, StepLengths steps,
                            int passes, Error *error) {
    bool ok = true;
    for (int pass = 0; ok && pass < passes; pass++) {
        ok = pass_over_variation(self, method, steps, pass == 0, pass == passes - 1, error);
    }
    return ok && tracker_collect(&method->tracker, self->problem->domain, TOTAL_PENALTY, TOTAL_SIZE,
                                 error);
}

// How kernels/solve/strips.cl divides its work. `wide` and `items` are for a GPU.
typedef struct {
    int levels, wide, items, width;
    int64_t band_rows, groups; // `groups` are the work-groups for one group of slices
} Strips;

static Strips strips_for(const Device *device, const Problem *problem, bool is_second_order) {
    const Packing packing = problem->domain.packing;
    Strips strips = {PASSES, 16, 1, .width = CPU_STRIP_FLOATS / packing.lanes};
    if (device_needs_work_groups(
            device)) { // TGV has too many fields to keep all passes in the registers.
        strips.levels = is_second_order ? PASSES / 2 : PASSES;
        strips.wide = packing.lanes == 1 ? 1 : is_second_order ? 2 : 4;
        strips.items = 256;
        strips.width = strips.items * strips.wide / packing.lanes - 2 * strips.levels;
    }
    // Bands of rows make enough work-groups to keep every unit busy to the end.
    const int64_t across = divide_up(problem->nx, strips.width);
    const int64_t wanted =
        (int64_t)device->info.compute_units * (device_needs_work_groups(device) ? 8 : 4);
    strips.band_rows =
        max64(divide_up(problem->ny, divide_up(wanted, across * packing.groups)), SMALLEST_FUSED);
    strips.groups = across * divide_up(problem->ny, strips.band_rows);
    return strips;
}

static void exchange(Buffer **one, Buffer **other) {
    Buffer *held = *one;
    *one = *other;
    *other = held;
}

// The estimate of TGV's slopes is never stored, so its buffer takes their new iterate.
static bool pass_fused(OperatorTerm *self, PrimalDual *method, StepLengths steps, int passes,
                       Error *error) {
    const Problem *problem = self->problem;
    const Tracker *tracker = &method->tracker;
    const Variation *variation = method->variation;
    const Strips strips = strips_for(self->device, problem, variation->ratio > 0);
    const ShortText options =
        short_text("%s -DSTRIP=%d -DLEVELS=%d -DWIDE=%d -DITEMS=%d", self->variation_options.text,
                   strips.width, strips.levels, strips.wide, strips.items);
    const Launch launch = {
        device_needs_work_groups(self->device) ? "solve/strips_gpu.cl" : "solve/strips_cpu.cl",
        "pass_over_strips", options.text,
        .groups = {strips.groups * problem->domain.packing.groups}, .items = {strips.items}};
    const cl_float4 lengths = {{(float)steps.x, (float)steps.w, (float)steps.p, (float)steps.s}};
    bool ok = true;
    for (int left = passes; ok && left > 0; left -= strips.levels) {
        ok = LAUNCH_IN_PARTS(
            self->device, &launch, 1000 * (double)space_floats(problem->domain), &(Monitor){0},
            error, ARG_BUFFER(problem->x), ARG_BUFFER(self->iterate), ARG_BUFFER(self->new_iterate),
            ARG_BUFFER(self->w_iterate), ARG_BUFFER(method->w), ARG_BUFFER(method->p),
            ARG_BUFFER(self->new_p), ARG_BUFFER(method->s), ARG_BUFFER(self->new_s),
            ARG_BUFFER(self->target), ARG_BUFFER(tracker->active), ARG_BUFFER(self->lengths),
            ARG_BUFFER(tracker->weights), ARG(cl_float4, lengths), ARG_FLOAT(variation->ratio),
            ARG_FLOAT(RELAXATION), ARG_INT(variation->isotropic), ARG_INT(problem->nonnegative),
            ARG_INT(left <= strips.levels), ARG_INT2(problem->nx, problem->ny),
            ARG_INT(problem->domain.packing.groups), ARG_INT(strips.band_rows),
            ARG_BUFFER(tracker->sums[0]));
        exchange(&method->p, &self->new_p);
        exchange(&method->s, &self->new_s);
    }
    exchange(&self->iterate, &self->new_iterate);
    exchange(&self->w_iterate, &method->w);
    return ok && tracker_collect_sums(tracker, problem->domain, strips.groups, TOTAL_PENALTY,
                                      TOTAL_SIZE, error);
}

static bool iterate(void *state, PrimalDual *method, StepLengths steps, Error *error) {
    OperatorTerm *self = state;
    const Problem *problem = self->problem;
    const Tracker *tracker = &method->tracker;
    const int usual = self->is_warm && tracker->done == 0 ? WARM_PASSES : PASSES;
    const int passes = method->variation->weight > 0 ? usual : 1;
    return problem->linop->adjoint(problem->linop, self->target, self->q, error) &&
           (self->new_p ? pass_fused(self, method, steps, passes, error)
                        : pass_one_by_one(self, method, steps, passes, error)) &&
           step_data_dual(self, tracker, false, error);
}

static bool begin(void *state, PrimalDual *method, Error *error) {
    OperatorTerm *self = state;
    const Problem *problem = self->problem;
    Workspace *workspace = &method->workspace;
    const int64_t domain = space_bytes(problem->domain);
    const int64_t count = space_floats(problem->linop->domain);
    self->lengths = slice_values_upload(workspace, problem->domain.packing, self->steps->primal);
    self->work = space_take(workspace, problem->range, 1);
    self->residual = space_take(workspace, problem->range, 1);
    self->q = space_take(workspace, problem->range, 1);
    self->iterate = space_take(workspace, problem->domain, 1);
    self->target = space_take(workspace, problem->domain, 1);
    if (method->variation->ratio > 0) {
        self->w_iterate = space_take(workspace, problem->domain, variation_axes(method->variation));
    }
    if (can_fuse(problem->domain, method->variation) && !self->steps->primal_factors) {
        self->new_iterate = workspace_buffer(workspace, domain);
        self->new_p = workspace_buffer(workspace, 2 * domain);
        self->new_s = method->s ? workspace_buffer(workspace, 3 * domain) : NULL;
    }
    return !workspace->failed &&
           (!problem->nonnegative || vector_raise_to(problem->x, 0, count, error)) &&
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
                           problem->domain,
                           .x_step = 1, // the kernels scale the steps by each slice's length
                           .w_step = SLOPE_STEP,
                           .ascent = ASCENT,
                           .begin = begin,
                           .iterate = iterate};
    return chambolle_pock_run(problem, variation, &term, error);
}
