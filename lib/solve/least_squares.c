#include "lib/solve/least_squares.h"

#include "lib/solve/tracker.h"

#include <float.h>

#define KERNELS "solve/least_squares.cl"

typedef struct {
    const Problem *problem;
    Device *device;
    ShortText options;
    Tracker tracker;
    Buffer *projection, *gradient;
    Buffer *row_steps, *column_steps;                       // SIRT
    Buffer *residual, *direction, *ratios, *gradient_norms; // CGLS
} Solver;

int64_t least_squares_bytes(Space domain, Space range) {
    // The third image is scratch memory for the operator's `magnitudes`.
    return 3 * space_bytes(domain) + 2 * space_bytes(range) + tracker_bytes(domain, range);
}

static bool advance(const Solver *self, const Buffer *direction, bool nonnegative, Error *error) {
    const Space domain = self->problem->domain;
    const PagedLaunch launch = launch_in_space(KERNELS, "advance", &self->options, domain);
    return LAUNCH_PAGED(self->device, &launch, error, ARG_UPDATED(self->problem->x),
                        ARG_READ(direction), ARG_READ(self->column_steps), ARG_BUFFER(self->ratios),
                        ARG_BUFFER(self->tracker.active), ARG_INT(nonnegative),
                        ARG_BUFFER(self->tracker.sums[0])) &&
           tracker_collect(&self->tracker, domain, TOTAL_CHANGE, TOTAL_SIZE, error);
}

static bool sirt_residual(const Solver *self, Error *error) {
    const Problem *problem = self->problem;
    const PagedLaunch launch =
        launch_in_space(KERNELS, "sirt_residual", &self->options, problem->range);
    return problem->linop->forward(problem->linop, self->projection, problem->x, error) &&
           LAUNCH_PAGED(self->device, &launch, error, ARG_UPDATED(self->projection),
                        ARG_READ(problem->data), ARG_READ(self->row_steps),
                        ARG_BUFFER(self->tracker.sums[0])) &&
           tracker_collect(&self->tracker, problem->range, TOTAL_MISFIT, TOTAL_MISFIT, error);
}

static bool run_sirt(Solver *self, Workspace *workspace, Error *error) {
    const Problem *problem = self->problem;
    Linop *linop = problem->linop;
    const Inversion inverse = {.gain = 1, .most = FLT_MAX};
    self->row_steps = space_take(workspace, problem->range, 1);
    self->column_steps = space_take(workspace, problem->domain, 1);
    bool ok = !workspace->failed &&
              linop->magnitudes(linop, self->row_steps, self->column_steps, error) &&
              vector_invert(self->row_steps, inverse, space_floats(linop->range), error) &&
              vector_invert(self->column_steps, inverse, space_floats(linop->domain), error) &&
              sirt_residual(self, error);
    while (ok && tracker_goes_on(&self->tracker)) {
        ok = linop->adjoint(linop, self->gradient, self->projection, error) &&
             advance(self, self->gradient, problem->nonnegative, error) &&
             sirt_residual(self, error) && tracker_step(&self->tracker, error);
    }
    return ok;
}

// to = keep * to + sign * gain * from, with a factor for each slice or else 1.
typedef struct {
    Buffer *to;
    const Buffer *keep, *from, *gain;
    double sign;
} Blend;

// Also leaves sums for tracker_collect: of the result's squares, or with `keep`, of the result's
// products with `from`.
static bool blend(const Solver *self, Space space, Blend terms, Error *error) {
    const PagedLaunch launch = launch_in_space(KERNELS, "blend", &self->options, space);
    return LAUNCH_PAGED(self->device, &launch, error,
                        ARG_PAGED(terms.to, 1, terms.from ? PAGE_UPDATE : PAGE_READ),
                        ARG_BUFFER(terms.keep), ARG_READ(terms.from), ARG_BUFFER(terms.gain),
                        ARG_FLOAT(terms.sign), ARG_BUFFER(self->tracker.sums[0]));
}

// Sets the ratios from the norm of the gradient, or else of the projected direction.
static bool find_ratios(const Solver *self, bool of_gradient, Error *error) {
    const Problem *problem = self->problem;
    const Tracker *tracker = &self->tracker;
    const Space space = of_gradient ? problem->domain : problem->range;
    const Launch launch =
        launch_lines(KERNELS, "cgls_ratio", self->options.text, 1, tracker->planes);
    // If the range has fewer slices than the domain, the other slices' old sums must be cleared.
    return (space.packing.slices == problem->domain.packing.slices ||
            buffer_fill(tracker->totals, 0,
                        range_of(TOTAL_AUXILIARY * tracker->planes, tracker->planes), error)) &&
           blend(self, space, (Blend){.to = of_gradient ? self->gradient : self->projection},
                 error) &&
           tracker_collect(tracker, space, TOTAL_AUXILIARY, TOTAL_AUXILIARY, error) &&
           LAUNCH(self->device, &launch, error, ARG_BUFFER(self->ratios),
                  ARG_BUFFER(self->gradient_norms), ARG_BUFFER(tracker->totals),
                  ARG_INT(TOTAL_AUXILIARY * tracker->planes),
                  ARG_INT(TOTAL_PENALTY * tracker->planes), ARG_BUFFER(tracker->active),
                  ARG_INT(tracker->planes), ARG_INT(problem->domain.packing.slices),
                  ARG_INT(problem->coupled), ARG_INT(of_gradient));
}

static bool run_cgls(Solver *self, Workspace *workspace, Error *error) {
    const Problem *problem = self->problem;
    Linop *linop = problem->linop;
    self->residual = space_take(workspace, problem->range, 1);
    self->direction = space_take(workspace, problem->domain, 1);
    self->ratios = workspace_take(workspace, packed_bytes(problem->domain.packing, 1));
    self->gradient_norms = workspace_take(workspace, packed_bytes(problem->domain.packing, 1));
    const Blend update_direction = {self->direction, self->ratios, self->gradient, NULL, 1};
    const Blend update_residual = {self->residual, NULL, self->projection, self->ratios, -1};
    bool ok =
        !workspace->failed && linop->forward(linop, self->residual, problem->x, error) &&
        vector_combine(self->residual, -1, problem->data, 1, space_floats(linop->range), error);
    while (ok && tracker_goes_on(&self->tracker)) {
        ok =
            linop->adjoint(linop, self->gradient, self->residual, error) &&
            find_ratios(self, true, error) &&
            blend(self, problem->domain, update_direction, error) &&
            tracker_collect(&self->tracker, problem->domain, TOTAL_PENALTY, TOTAL_PENALTY, error) &&
            linop->forward(linop, self->projection, self->direction, error) &&
            find_ratios(self, false, error) && advance(self, self->direction, false, error) &&
            blend(self, problem->range, update_residual, error) &&
            tracker_collect(&self->tracker, problem->range, TOTAL_MISFIT, TOTAL_MISFIT, error) &&
            tracker_step(&self->tracker, error);
    }
    return ok;
}

static bool solve(const Problem *problem, bool (*run)(Solver *, Workspace *, Error *),
                  Error *error) {
    Workspace workspace = {.device = problem->x->device, .error = error};
    Solver self = {.problem = problem,
                   .device = workspace.device,
                   .options = packing_options(problem->domain.packing, ""),
                   .projection = space_take(&workspace, problem->range, 1),
                   .gradient = space_take(&workspace, problem->domain, 1)};
    const bool ok =
        tracker_begin(&self.tracker, problem, &workspace, error) && run(&self, &workspace, error);
    tracker_release(&self.tracker);
    workspace_free(&workspace);
    return ok;
}

bool sirt_solve(const Problem *problem, Error *error) {
    return solve(problem, run_sirt, error);
}

bool cgls_solve(const Problem *problem, Error *error) {
    return solve(problem, run_cgls, error);
}
