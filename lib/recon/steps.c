// The start and the steps that make Chambolle-Pock converge in tens of iterations.
//
// For the projector the dual step is a ramp along the detector, which makes A' S A nearly the
// identity. The ramp levels off where neighbouring views stop overlapping in frequency; beyond that
// A'A is flat, and a rising step would only shrink the step everywhere else. A user's matrix gets
// Pock and Chambolle's diagonal steps, from the sums of its rows and columns.

#include "lib/recon/iterative_parts.h"

#include "lib/base/system.h"
#include "lib/geometry/rays.h"
#include "lib/prep/view_filter.h"
#include "lib/recon/ray_steps.h"
#include "lib/solve/least_squares.h"
#include "lib/solve/slice_values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The primal step is BALANCE * peak / weight, unless that would take the largest dual step under
// LEAST_DUAL_STEP, as a small weight would. Neither changes with the scale of the data.
#define BALANCE 0.025
#define LEAST_DUAL_STEP 0.2
#define MATRIX_BALANCE 0.01
#define MATRIX_LEAST_DUAL_STEP 0.03
#define POWER_ITERATIONS 12
#define NOISY_PIECES 256 // The noise that starts them repeats after so many pieces.
// In a slice's own unit. Far less flattens any slice, and far more would overflow when squared.
#define HEAVIEST_WEIGHT 1e12
#define NEGLIGIBLE_SHARE 0.3 // of the peak, at most

static int64_t frequencies(const Geometry *geometry) {
    return view_filter_length(geometry->width) / 2 + 1;
}

// `spacing` is the angle between neighbouring views, and `side` the slice's, in columns.
static void fill_shape(Iterative *self, const Geometry *geometry, double spacing, double side) {
    for (int64_t k = 0; k < frequencies(geometry); k++) {
        const double frequency = 0.5 * (double)k / (double)(frequencies(geometry) - 1);
        self->shape[k] =
            fmin(fmax(frequency, 0.5 / fmax(side, (double)geometry->width)), 2 / (spacing * side));
    }
}

// The transpose of Joseph's projector weighs a voxel by the square of its magnification, as FDK
// does, so the same ramp serves a cone. It is of no use if the rays do not turn along the rows.
static bool design_for_rays(Iterative *self, const Geometry *geometry, Error *error) {
    const double views = rays_views_of_a_voxel(geometry);
    const double pitch = vector_length(geometry->rays->across);
    self->views_seen =
        views / (pitch * vector_length(vector_cross(geometry->rays->up,
                                                    vector_unit(geometry->rays->direction))));
    if ((self->shape = allocate(frequencies(geometry), sizeof *self->shape, error))) {
        fill_shape(self, geometry, rays_turn_along_rows(geometry) ? M_PI / views : 4 * M_PI,
                   (double)max64(geometry->nx, geometry->ny) / pitch);
    }
    return self->shape != NULL;
}

static bool design_ramp(Iterative *self, const Geometry *geometry, Error *error) {
    if (geometry->rays) {
        return design_for_rays(self, geometry, error);
    }
    self->views_seen = (double)geometry->view_count;
    const int64_t views = geometry->view_count;
    if (!fbp_design(&self->fbp, geometry, FILTER_RAMP, 1, error) ||
        !(self->shape = allocate(frequencies(geometry), sizeof *self->shape, error)) ||
        !(self->view_factors = allocate(views, sizeof *self->view_factors, error))) {
        return false;
    }
    // Crowded views take smaller steps, but not so small that their data go unheard.
    // A few lonely ones must not make all others look crowded.
    memcpy(self->view_factors, self->fbp.weights, (size_t)views * sizeof *self->view_factors);
    qsort(self->view_factors, (size_t)views, sizeof *self->view_factors, compare_doubles);
    const double spacing =
        fmax(self->view_factors[3 * (views - 1) / 4], M_PI * self->fbp.coverage / (double)views);
    for (int64_t view = 0; view < views; view++) {
        self->view_factors[view] = fmax(fmin(self->fbp.weights[view] / spacing, 1), 0.25);
    }
    fill_shape(self, geometry, spacing, (double)max64(geometry->nx, geometry->ny));
    return true;
}

static bool fill_with_noise(const Buffer *buffer, int64_t count, Error *error) {
    float *values = allocate(min64(count, PIECE_FLOATS), sizeof *values, error);
    uint64_t state = 1;
    bool ok = values != NULL;
    for (int64_t first = 0; ok && first < count; first += PIECE_FLOATS) {
        const int64_t length = min64(count - first, PIECE_FLOATS);
        for (int64_t i = 0; first < NOISY_PIECES * PIECE_FLOATS && i < length; i++) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            values[i] = (float)(state >> 40) * 0x1p-23F - 1;
        }
        ok = buffer_write_at(buffer, first * (int64_t)sizeof *values, values,
                             length * (int64_t)sizeof *values, error);
    }
    free(values);
    return ok;
}

// The dual step's filter, on the range of one slab.
typedef struct {
    ViewFilter *filter;
    const ReconSlab *slab;
    HeldOut held; // With rays; otherwise the filter's weights hold the views out.
} DualFilter;

static bool filter_direction(const void *state, Buffer *direction, Error *error) {
    const DualFilter *self = state;
    return self->slab->geometry.rays
               ? ray_filter_frames(self->filter, direction, self->slab->range, self->held, error)
               : view_filter_apply(self->filter, direction, NULL, error);
}

// By power iteration on one slice, or with rays on all. It comes out a few percent low, which the
// method bears.
static bool measure_norm(Iterative *self, const ReconSlab *sample, Error *error) {
    Device *device = sample->slices->device;
    ReconSlab one = *sample;
    if (!one.geometry.rays) {
        one.range.packing = one.domain.packing = packing_for(device, 1, NULL);
    }
    Problem problem;
    if (!iterative_pose(self, &one, &problem, error)) {
        return false;
    }
    Linop *linop = problem.linop;
    const ViewFilterDesign design = {self->shape, .weights = self->view_factors};
    ViewFilter *filter = view_filter_new(device, &one.geometry, one.range.packing, &design, error);
    Buffer *image = filter ? space_buffer(device, problem.domain, 1, error) : NULL;
    Buffer *views = image ? space_buffer(device, problem.range, 1, error) : NULL;
    const double guess = self->views_seen / M_PI; // keeps the powers in range
    Summary now = {0};
    Summary before = {0};
    bool ok = views && fill_with_noise(image, space_floats(problem.domain), error);
    for (int i = 1; ok && i <= POWER_ITERATIONS; i++) {
        before = now;
        ok = linop->forward(linop, views, image, error) &&
             filter_direction(&(DualFilter){filter, .slab = &one}, views, error) &&
             linop->adjoint(linop, image, views, error) &&
             vector_combine(image, 1 / guess, NULL, 0, space_floats(linop->domain), error) &&
             monitor_step(&sample->monitor, 0, error) &&
             (i < POWER_ITERATIONS - 1 ||
              summarize(image, range_of(0, space_floats(linop->domain)), &now, error));
    }
    self->norm = guess * (now.squares > 0 ? 1.05 * sqrt(now.squares / before.squares) : 1);
    buffer_free(views);
    buffer_free(image);
    view_filter_free(filter);
    linop_free(linop);
    return ok;
}

bool measure_matrix(Iterative *self, const ReconSlab *sample, Error *error) {
    Problem problem;
    if (!iterative_pose(self, sample, &problem, error)) {
        return false;
    }
    Linop *linop = problem.linop;
    Buffer *of_rows = buffer_new(problem.x->device, space_bytes(problem.range), error);
    Summary rows = {0};
    Summary columns = {0};
    const bool ok = of_rows && linop->magnitudes(linop, of_rows, problem.x, error) &&
                    summarize(of_rows, range_of(0, space_floats(linop->range)), &rows, error) &&
                    summarize(problem.x, range_of(0, space_floats(linop->domain)), &columns, error);
    const bool has_scale = isnormal(rows.mean_of_positive) && isnormal(columns.mean_of_positive);
    self->gain = has_scale ? ldexp(1, -ilogb(rows.mean_of_positive)) : 1;
    self->mean_row = has_scale ? self->gain * rows.mean_of_positive : 1;
    self->mean_column = has_scale ? self->gain * columns.mean_of_positive : 1;
    buffer_free(of_rows);
    linop_free(linop);
    return ok;
}

double column_squares(const Iterative *self) {
    return self->matrix ? 1.8 * pow(self->mean_column, 2) * (double)self->matrix->shape.columns /
                              (double)max64(self->matrix->shape.count, 1)
                        : self->views_seen;
}

// Fills the slab's slices with an estimate that shows how large their values will be.
static bool first_estimate(const Iterative *self, const ReconSlab *slab, const Problem *problem,
                           Error *error) {
    Problem rough = *problem;
    rough.x = slab->slices;
    rough.iterations = 10;
    rough.tolerance = 0;
    rough.history = NULL;
    rough.monitor = monitor_part(&problem->monitor, 0, 0);
    return start_estimate(self, slab, (HeldOut){0}, error) &&
           (!(self->matrix || (slab->geometry.rays && !ray_has_start(&slab->geometry))) ||
            cgls_solve(&rough, error));
}

double *start_and_measure(const Iterative *self, const ReconSlab *slab, const Problem *problem,
                          Error *error) {
    Workspace workspace = {.device = slab->slices->device, .error = error};
    ReconSlab estimate = *slab;
    if (slab->has_start) {
        estimate.slices = space_take(&workspace, problem->domain, 1);
    }
    double *peaks = estimate.slices && first_estimate(self, &estimate, problem, error)
                        ? slices_measure(estimate.slices, problem->domain, error)
                        : NULL;
    workspace_free(&workspace);
    return peaks;
}

bool steps_calibrate(Iterative *self, const ReconSlab *sample, const Problem *problem,
                     Error *error) {
    Summary estimate = {0};
    const bool ok =
        (self->matrix ||
         (design_ramp(self, &sample->geometry, error) && measure_norm(self, sample, error))) &&
        first_estimate(self, sample, problem, error) &&
        summarize(problem->x, range_of(0, space_floats(problem->linop->domain)), &estimate, error);
    self->peak = estimate.largest;
    self->contrast = estimate.bright;
    return ok;
}

// `factors` with zeros for the views held out, and the rest times `gain`; free() it.
static double *without_held(const double *factors, int64_t count, HeldOut held, double gain,
                            Error *error) {
    double *kept = allocate(count, sizeof *kept, error);
    for (int64_t view = 0; kept && view < count; view++) {
        kept[view] = is_held_out(held, view) ? 0 : gain * factors[view];
    }
    return kept;
}

bool start_estimate(const Iterative *self, const ReconSlab *slab, HeldOut held, Error *error) {
    if (self->matrix) {
        return buffer_zero(slab->slices, error);
    }
    if (slab->geometry.rays) {
        return ray_start(slab, held, error);
    }
    const Geometry *geometry = &slab->geometry;
    const int64_t bytes = packed_bytes(slab->range.packing, geometry->view_count * geometry->width);
    const double gain = held.period ? (double)held.period / (double)(held.period - 1) : 1;
    FbpDesign design = self->fbp;
    design.weights = without_held(self->fbp.weights, geometry->view_count, held, gain, error);
    ReconSlab copy = *slab;
    copy.masked = false;
    copy.monitor = monitor_part(&slab->monitor, 0, 0);
    copy.sinogram = design.weights ? buffer_new(slab->slices->device, bytes, error) : NULL;
    const bool ok = copy.sinogram &&
                    vector_combine(copy.sinogram, 0, slab->sinogram, 1,
                                   bytes / (int64_t)sizeof(float), error) &&
                    fbp_run(&design, &copy, error);
    buffer_free(copy.sinogram);
    free(design.weights);
    return ok;
}

static double primal_step(const Iterative *self, const Geometry *geometry, double peak,
                          double weight) {
    const double balance = self->matrix ? MATRIX_BALANCE : BALANCE;
    const double most = self->matrix
                            ? 1 / (self->mean_row * self->mean_column * MATRIX_LEAST_DUAL_STEP)
                            : self->shape[frequencies(geometry) - 1] / self->norm / LEAST_DUAL_STEP;
    return peak > 0 && weight > 0 ? fmin(balance * peak / weight, most) : most;
}

// Padding and cropping the filter S / (1 + S), and the views' factors, can only lessen the step
// that it stands for; so the norm measured for S still bounds it.
static bool solve_with_ramp(const Iterative *self, const ReconSlab *slab, const Problem *problem,
                            const Variation *variation, Steps steps, HeldOut held, Error *error) {
    const Geometry *geometry = &slab->geometry;
    double *dampings = slice_values_new(slab->range.packing, 0, error);
    double *factors = dampings && !geometry->rays
                          ? without_held(self->view_factors, geometry->view_count, held, 1, error)
                          : NULL;
    for (int64_t slice = 0; dampings && slice < packing_planes(slab->range.packing); slice++) {
        dampings[slice] = self->norm * steps.primal[slice];
    }
    const ViewFilterDesign design = {self->shape, factors, .dampings = dampings};
    ViewFilter *filter =
        factors || (dampings && geometry->rays)
            ? view_filter_new(slab->slices->device, geometry, slab->range.packing, &design, error)
            : NULL;
    steps.apply_dual = filter_direction;
    steps.context = &(DualFilter){filter, slab, held};
    const bool ok =
        filter && chambolle_pock_solve(problem, variation, &steps, slab->has_start, error);
    view_filter_free(filter);
    free(factors);
    free(dampings);
    return ok;
}

static bool solve_with_sums(const Iterative *self, const ReconSlab *slab, const Problem *problem,
                            const Variation *variation, Steps steps, HeldOut held, Error *error) {
    Linop *linop = problem->linop;
    Workspace workspace = {.device = problem->x->device, .error = error};
    Buffer *dual = workspace_take(&workspace, space_bytes(problem->range));
    Buffer *primal = workspace_take(&workspace, space_bytes(problem->domain));
    steps.primal_factors = primal;
    steps.dual_factors = dual;
    const int64_t run =
        problem->range.per_slice / max64(held.views, 1) * problem->range.packing.lanes;
    const bool ok = !workspace.failed && linop->magnitudes(linop, dual, primal, error) &&
                    slices_multiply(dual, problem->range, steps.primal, error) &&
                    vector_invert(dual, (Inversion){1, self->mean_column, 1, 0},
                                  space_floats(linop->range), error) &&
                    vector_invert(primal, (Inversion){0, 1 / self->mean_column, 1, 1},
                                  space_floats(linop->domain), error) &&
                    vector_hold_out(dual, held, run, space_floats(linop->range), error) &&
                    chambolle_pock_solve(problem, variation, &steps, slab->has_start, error);
    workspace_free(&workspace);
    return ok;
}

bool solve_variation(const Iterative *self, const ReconSlab *slab, const Problem *problem,
                     double weight, const double *peaks, HeldOut held, Error *error) {
    const int64_t planes = packing_planes(problem->domain.packing);
    double *weights = allocate(3 * planes, sizeof *weights, error);
    if (!weights) {
        return false;
    }
    double *lengths = weights + planes;
    double *negligible = lengths + planes;
    for (int64_t slice = 0; slice < planes; slice++) {
        const double unit = problem->units[slice];
        const double peak = peaks ? peaks[slice] : self->peak * self->unit / unit;
        weights[slice] = fmin(weight / unit, HEAVIEST_WEIGHT);
        lengths[slice] = primal_step(self, &slab->geometry, peak, weights[slice]);
        // The weight erases all of a slice of air, which could never settle beside its own size. So
        // changes are also measured against about what the weight takes from a lone pixel.
        const double erased = fmin(weights[slice] / column_squares(self), NEGLIGIBLE_SHARE * peak);
        negligible[slice] = fmax(peaks ? erased : 0, self->typical * self->unit / unit);
    }
    Problem weighted = *problem;
    weighted.weights = weights;
    weighted.negligible = negligible;
    Variation variation = self->variation;
    variation.weight = weight;
    const bool ok = (self->matrix ? solve_with_sums : solve_with_ramp)(
        self, slab, &weighted, &variation, (Steps){.primal = lengths}, held, error);
    free(weights);
    return ok;
}
