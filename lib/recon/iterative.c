#include "lib/recon/iterative_parts.h"

#include "lib/base/system.h"
#include "lib/linop/matrix.h"
#include "lib/linop/projector.h"
#include "lib/solve/least_squares.h"

#include <math.h>
#include <stdlib.h>

#define HALVES_NOISE 5e-4 // their rounding alone changes a slice by nearly this much an iteration

static Space domain_of(const ReconSlab *slab) {
    return (Space){slab->slice_packing, slab->geometry.ny * slab->geometry.nx};
}

static Space range_of_slab(const ReconSlab *slab) {
    return (Space){slab->packing, slab->geometry.view_count * slab->geometry.width};
}

int64_t iterative_bytes(const Iterative *self, const Device *device, const ReconSlab *slab) {
    const Space domain = domain_of(slab);
    const Space range = range_of_slab(slab);
    const int64_t projector =
        self->matrix ? 0 : projector_bytes(device, &slab->geometry, slab->packing, false);
    if (self->algorithm != ALGORITHM_VARIATION) {
        return projector + least_squares_bytes(domain, range);
    }
    return projector + chambolle_pock_bytes(domain, range, &self->variation) +
           (self->matrix ? space_bytes(domain) + space_bytes(range)
                         : fbp_bytes(device, &slab->geometry, slab->packing));
}

bool iterative_pose(const Iterative *self, const ReconSlab *slab, Problem *problem, Error *error) {
    const ProjectorOptions options = {.monitor = monitor_part(&slab->monitor, 0, 0)};
    *problem = (Problem){
        .linop = self->matrix ? matrix_operator_new(self->matrix, self->transpose, self->gain,
                                                    slab->packing, error)
                              : projector_new(slab->slices->device, &slab->geometry, slab->packing,
                                              &options, error),
        .domain = domain_of(slab),
        .range = range_of_slab(slab),
        .ny = slab->geometry.ny,
        .nx = slab->geometry.nx,
        .coupled =
            self->variation.across_slices || slab->slice_packing.slices != slab->packing.slices,
        .data = slab->sinogram,
        .x = slab->slices,
        .iterations = self->iterations,
        .tolerance = self->tolerance > 0 && slab->packing.in_halves
                         ? fmax(self->tolerance, HALVES_NOISE)
                         : self->tolerance,
        .negligible = self->typical,
        .nonnegative = self->nonnegative,
        .unit = self->scale,
        .counted = slab->own,
        .monitor = slab->monitor,
    };
    return problem->linop != NULL;
}

float *download_floats(const Buffer *buffer, int64_t count, Error *error) {
    float *values = allocate_pages(count * (int64_t)sizeof *values, error);
    if (values && !buffer_read(buffer, values, count * (int64_t)sizeof *values, error)) {
        free(values);
        return NULL;
    }
    return values;
}

// Divides the data by their scale and returns it: a power of two, so that nothing is rounded.
static double normalize(float *data, int64_t count) {
    float largest = 0;
    for (int64_t i = 0; i < count; i++) {
        largest = fmaxf(largest, fabsf(data[i]));
    }
    const float scale = largest > 0 ? ldexpf(1, (int)clamp64(ilogbf(largest), -120, 120)) : 1;
    for (int64_t i = 0; i < count; i++) {
        data[i] /= scale;
    }
    return scale;
}

// The data's root mean square over the length of a ray: somewhat under that of the slices, and
// unlike a first estimate's not swollen by noise.
static double typical_value(const Iterative *self, const ReconSlab *sample, const float *data) {
    const int64_t count = space_floats(range_of_slab(sample));
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        squares += (double)data[i] * data[i];
    }
    const double ray =
        self->matrix ? self->mean_row : (double)max64(sample->geometry.nx, sample->geometry.ny);
    return sqrt(squares / (double)count) / ray;
}

static bool calibrate_variation(Iterative *self, const ReconSlab *sample, const float *data,
                                Error *error) {
    self->typical = typical_value(self, sample, data);
    Problem problem;
    double weight = 0;
    const bool searches = isnan(self->variation.weight);
    const bool ok =
        iterative_pose(self, sample, &problem, error) &&
        vector_combine(sample->sinogram, 1 / self->scale, NULL, 0, problem.linop->range, error) &&
        steps_calibrate(self, sample, &problem, error) &&
        (!searches || weight_search(self, sample, &problem, data, &weight, error));
    if (ok && searches) { // to three digits, so that what is reported is what is used
        const double unit = pow(10, floor(log10(weight * self->scale / self->gain)) - 2);
        self->variation.weight = round(weight * self->scale / self->gain / unit) * unit;
    }
    linop_free(problem.linop);
    return ok;
}

bool iterative_calibrate(Iterative *self, const ReconSlab *sample, Error *error) {
    const int64_t count = space_floats(range_of_slab(sample));
    self->gain = 1;
    float *data = download_floats(sample->sinogram, count, error);
    bool ok = data && (self->history.values = allocate(self->iterations, sizeof(double), error));
    if (ok) {
        self->scale = normalize(data, count);
        ok = (!self->matrix || measure_matrix(self, sample, error)) &&
             (self->algorithm != ALGORITHM_VARIATION ||
              calibrate_variation(self, sample, data, error));
    }
    free(data);
    return ok;
}

static bool solve(const Iterative *self, const ReconSlab *slab, const Problem *problem,
                  Error *error) {
    if (self->algorithm == ALGORITHM_VARIATION) {
        return (slab->has_start || start_estimate(self, slab, (HeldOut){0}, error)) &&
               solve_variation(self, slab, problem,
                               self->variation.weight * self->gain / self->scale, (HeldOut){0},
                               error);
    }
    return (slab->has_start || buffer_zero(slab->slices, error)) &&
           (self->algorithm == ALGORITHM_SIRT ? sirt_solve : cgls_solve)(problem, error);
}

bool iterative_run(Iterative *self, const ReconSlab *slab, Error *error) {
    Problem problem;
    if (!iterative_pose(self, slab, &problem, error)) {
        return false;
    }
    problem.history = &self->history;
    const Linop *linop = problem.linop;
    const bool ok =
        vector_combine(slab->sinogram, 1 / self->scale, NULL, 0, linop->range, error) &&
        (!slab->has_start ||
         vector_combine(slab->slices, 1 / (self->scale * self->gain * slab->start_scale), NULL, 0,
                        linop->domain, error)) &&
        solve(self, slab, &problem, error) &&
        vector_combine(slab->slices, self->scale * self->gain, NULL, 0, linop->domain, error);
    linop_free(problem.linop);
    return ok;
}

void iterative_release(Iterative *self) {
    fbp_design_release(&self->fbp);
    free(self->shape);
    free(self->view_factors);
    free(self->history.values);
}
