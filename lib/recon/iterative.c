#include "lib/recon/iterative_parts.h"

#include "lib/base/system.h"
#include "lib/linop/matrix.h"
#include "lib/projector/projector.h"
#include "lib/recon/ray_steps.h"
#include "lib/solve/least_squares.h"
#include "lib/solve/slice_values.h"

#include <math.h>
#include <stdlib.h>

// A sampled row is spoiled if one value is SPIKE times what is bright in any row, or GLARE times
// what is bright in all other rows.
#define SPIKE 4
#define GLARE 1000
// A cut disturbs the slices within about REACH * sqrt(weight / (contrast * views)) of it.
#define REACH 14
#define HALO_STEP (FULL_LANES / 2) // so that the two halos fill whole groups of slices

int64_t iterative_tile_bytes(const Iterative *self, const Device *device, const ReconSlab *slab) {
    return projector_bytes(device, &slab->geometry, slab->range.packing,
                           &(ProjectorOptions){.choice = slab->projector}) +
           (self->algorithm == ALGORITHM_VARIATION ? ray_start_bytes(device, &slab->geometry) : 0);
}

int64_t iterative_components(const Iterative *self) {
    const int64_t axes = variation_axes(&self->variation);
    return self->algorithm != ALGORITHM_VARIATION ? 1
           : self->variation.ratio > 0            ? axes * (axes + 1) / 2
                                                  : axes;
}

int64_t iterative_bytes(const Iterative *self, const Device *device, const ReconSlab *slab) {
    const Space domain = slab->domain;
    const Space range = slab->range;
    const int64_t projector = self->matrix
                                  ? 0
                                  : projector_bytes(device, &slab->geometry, slab->range.packing,
                                                    &(ProjectorOptions){.choice = slab->projector});
    if (self->algorithm != ALGORITHM_VARIATION) {
        return projector + least_squares_bytes(domain, range);
    }
    return projector + chambolle_pock_bytes(domain, range, &self->variation) +
           (self->matrix          ? space_bytes(domain) + space_bytes(range)
            : slab->geometry.rays ? ray_start_bytes(device, &slab->geometry)
                                  : fbp_bytes(device, slab));
}

bool iterative_pose(const Iterative *self, const ReconSlab *slab, Problem *problem, Error *error) {
    const ProjectorOptions options = {slab->projector,
                                      .monitor = monitor_part(&slab->monitor, 0, 0)};
    *problem = (Problem){
        .linop = self->matrix ? matrix_operator_new(self->matrix, self->transpose, self->gain,
                                                    slab->domain, slab->range, error)
                              : projector_new(slab->slices->device, &slab->geometry,
                                              slab->range.packing, &options, error),
        .domain = slab->domain,
        .range = slab->range,
        .ny = slab->geometry.ny,
        .nx = slab->geometry.nx,
        .coupled = self->variation.across_slices ||
                   slab->domain.packing.slices != slab->range.packing.slices,
        .data = slab->sinogram,
        .x = slab->slices,
        .iterations = self->iterations,
        .tolerance = self->tolerance > 0 && slab->range.packing.in_halves
                         ? fmax(self->tolerance, HALVES_NOISE)
                         : self->tolerance,
        .nonnegative = self->nonnegative,
        .counted = slab->own,
        .monitor = slab->monitor,
    };
    if (problem->linop) {
        problem->linop->domain.is_on_host = problem->linop->range.is_on_host =
            slab->domain.is_on_host;
    }
    return problem->linop != NULL;
}

// A power of two, so that dividing by it rounds nothing.
static double unit_for(double largest) {
    return largest > 0 ? ldexp(1, (int)clamp64(ilogb(largest), -120, 120)) : 1;
}

// The largest magnitude that an unspoiled row of the sample may hold. At least one row is within
// it. `largest` has each row's.
static bool plausible_magnitude(const ReconSlab *sample, const double *largest, double *plausible,
                                Error *error) {
    const Space range = sample->range;
    double brightest = 0;
    double second = 0;
    double least = INFINITY;
    bool ok = true;
    for (int64_t row = 0; ok && row < range.packing.slices; row++) {
        Summary summary;
        ok = summarize(sample->sinogram, range_of(row * range.per_slice, range.per_slice), &summary,
                       error);
        second = fmax(second, fmin(brightest, summary.bright));
        brightest = fmax(brightest, summary.bright);
        least = largest[row] > 0 ? fmin(least, largest[row]) : least;
    }
    const bool has_majority = range.packing.slices > 2 && second > 0;
    *plausible = fmax(fmin(SPIKE * brightest, has_majority ? GLARE * second : INFINITY), least);
    return ok;
}

// Zeroes the sample's spoiled rows, which would otherwise choose the weight for all, and divides
// the rest by their unit.
static bool normalize_sample(Iterative *self, const ReconSlab *sample, Error *error) {
    const Space range = sample->range;
    double plausible = 0;
    double *values = slices_measure(sample->sinogram, range, error);
    bool ok = values && plausible_magnitude(sample, values, &plausible, error);
    double largest = 0;
    for (int64_t row = 0; ok && row < range.packing.slices; row++) {
        largest = values[row] <= plausible ? fmax(largest, values[row]) : largest;
    }
    self->unit = unit_for(largest);
    for (int64_t row = 0; ok && row < range.packing.slices; row++) {
        values[row] = values[row] <= plausible ? 1 / self->unit : 0;
    }
    ok = ok && slices_multiply(sample->sinogram, range, values, error);
    free(values);
    return ok;
}

// The data's root mean square over the length of a ray: somewhat under that of the slices, and
// unlike a first estimate's not swollen by noise.
static bool measure_typical(Iterative *self, const ReconSlab *sample, Error *error) {
    const int64_t count = space_floats(sample->range);
    const double ray =
        self->matrix ? self->mean_row : (double)max64(sample->geometry.nx, sample->geometry.ny);
    Summary data;
    const bool ok = summarize(sample->sinogram, range_of(0, count), &data, error);
    self->typical = sqrt(data.squares / (double)count) / ray;
    return ok;
}

// A scan with rays may be searched in a band of its rows.
static bool search_sample(const Iterative *self, const ReconSlab *sample, const Problem *whole,
                          double *weight, Error *error) {
    RayBand band = {0};
    Problem part = {0};
    bool ok = !sample->geometry.rays || ray_band_take(&band, sample, error);
    if (ok && band.slab.sinogram) {
        ok = iterative_pose(self, &band.slab, &part, error);
        part.units = whole->units;
    }
    ok = ok && weight_search(self, part.linop ? &band.slab : sample, part.linop ? &part : whole,
                             weight, error);
    linop_free(part.linop);
    ray_band_release(&band);
    return ok;
}

static bool calibrate_variation(Iterative *self, const ReconSlab *sample, Error *error) {
    Problem problem = {0};
    double weight = 0;
    const bool searches = isnan(self->variation.weight);
    double *units = NULL;
    bool ok = normalize_sample(self, sample, error) &&
              (units = slice_values_new(sample->domain.packing, self->unit, error)) &&
              iterative_pose(self, sample, &problem, error);
    problem.units = units;
    ok = ok && (!(searches || problem.coupled) || measure_typical(self, sample, error)) &&
         steps_calibrate(self, sample, &problem, error) &&
         (!searches || search_sample(self, sample, &problem, &weight, error)) &&
         (!sample->geometry.rays || slices_multiply(sample->sinogram, sample->range, units, error));
    if (ok && searches) { // to three digits, so that what is reported is what is used
        const double digit = pow(10, floor(log10(weight * self->unit / self->gain)) - 2);
        self->variation.weight = round(weight * self->unit / self->gain / digit) * digit;
    }
    linop_free(problem.linop);
    free(units);
    return ok;
}

bool iterative_calibrate(Iterative *self, const ReconSlab *sample, Error *error) {
    self->gain = 1;
    return (self->history.values = allocate(self->iterations, sizeof(double), error)) &&
           (!self->matrix || measure_matrix(self, sample, error)) &&
           (self->algorithm != ALGORITHM_VARIATION || calibrate_variation(self, sample, error));
}

int64_t iterative_halo(const Iterative *self, int64_t slices) {
    if (!self->variation.across_slices) {
        return 0;
    }
    const double weight = self->variation.weight * self->gain / self->unit;
    const double reach =
        self->contrast > 0 ? REACH * sqrt(weight / (self->contrast * column_squares(self))) : 0;
    return round_up(max64(llround(fmin(reach, (double)slices)), 1), HALO_STEP);
}

// The unit of each slice, from its own data, or from all data if they are coupled; free() them.
static double *find_units(const Problem *problem, Error *error) {
    double *largest = slices_measure(problem->data, problem->range, error);
    double *units = largest ? slice_values_new(problem->domain.packing, 1, error) : NULL;
    double of_all = 0;
    for (int64_t slice = 0; units && slice < problem->range.packing.slices; slice++) {
        of_all = fmax(of_all, largest[slice]);
    }
    for (int64_t slice = 0; units && slice < packing_planes(problem->domain.packing); slice++) {
        units[slice] = unit_for(problem->coupled ? of_all : largest[slice]);
    }
    free(largest);
    return units;
}

// Multiplies each slice by (gain * its unit) ^ power.
static bool scale_slices(Buffer *slices, Space space, const double *units, double gain, int power,
                         Error *error) {
    double *factors = slice_values_new(space.packing, 1, error);
    for (int64_t slice = 0; factors && slice < space.packing.slices; slice++) {
        factors[slice] = pow(gain * units[slice], power);
    }
    const bool ok = factors && slices_multiply(slices, space, factors, error);
    free(factors);
    return ok;
}

static bool solve(const Iterative *self, const ReconSlab *slab, const Problem *problem,
                  Error *error) {
    if (self->algorithm != ALGORITHM_VARIATION) {
        return (slab->has_start || buffer_zero(slab->slices, error)) &&
               (self->algorithm == ALGORITHM_SIRT ? sirt_solve : cgls_solve)(problem, error);
    }
    double *peaks = NULL;
    const bool ok =
        (problem->coupled ? slab->has_start || start_estimate(self, slab, (HeldOut){0}, error)
                          : (peaks = start_and_measure(self, slab, problem, error)) != NULL) &&
        solve_variation(self, slab, problem, self->variation.weight * self->gain, peaks,
                        (HeldOut){0}, error);
    free(peaks);
    return ok;
}

bool iterative_run(Iterative *self, const ReconSlab *slab, Error *error) {
    Problem problem;
    if (!iterative_pose(self, slab, &problem, error)) {
        return false;
    }
    double *units = find_units(&problem, error);
    problem.units = units;
    problem.history = &self->history;
    const bool ok = units && scale_slices(slab->sinogram, problem.range, units, 1, -1, error) &&
                    (!slab->has_start || scale_slices(slab->slices, problem.domain, units,
                                                      self->gain * slab->start_scale, -1, error)) &&
                    solve(self, slab, &problem, error) &&
                    scale_slices(slab->slices, problem.domain, units, self->gain, 1, error);
    free(units);
    linop_free(problem.linop);
    return ok;
}

void iterative_release(Iterative *self) {
    fbp_design_release(&self->fbp);
    free(self->shape);
    free(self->view_factors);
    free(self->history.values);
}
