// Reconstruction is linear, so the slices of a corrected scan are a sum of those of the powers of
// its line integrals. The coefficients of that sum solve the equations of evidence.h, each weighted
// by its scatter. A coefficient that is not significant stays 0.

#include "lib/band/hardening.h"

#include "lib/band/evidence.h"
#include "lib/base/small_matrix.h"
#include "lib/base/system.h"
#include "lib/linop/runs.h"
#include "lib/linop/vectors.h"
#include "lib/solve/least_squares.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ITERATIONS 14
#define SMOOTHINGS 2
#define ROUNDS 5
#define SCALES 2
#define EQUATIONS (2 * SCALES + 1)
#define COARSE_BIN 4
#define NARROWEST_COARSE 24
#define SIGNIFICANCE 5 // standard errors, which come out a little low
// A second coefficient under this is a cupping of under 3 %, as a sample may have by itself.
#define FAINTEST 0.06
#define MODEL_ERROR 0.003 // of the second coefficient, however small the scatter
#define OUTLINE 0.06F     // of the largest line integral
#define COVERED 0.9       // of the most views that a voxel at the same place in its slice has

// The chords of a disc that fills the sample's outline in each line. The frames themselves would
// carry the sample's texture into the depth.
static bool upload_outlines(const FrameSample *frames, const Buffer *to, Error *error) {
    const int64_t width = frames->width;
    const int64_t count = frames->views * frames->rows * width;
    float *chords = allocate(count, sizeof *chords, error);
    for (int64_t start = 0; chords && start < count; start += width) {
        const float *line = frames->values + start;
        int64_t first = 0;
        int64_t last = width - 1;
        while (first < last && fminf(line[first], line[first + 1]) < OUTLINE) {
            first++;
        }
        while (first < last && fminf(line[last], line[last - 1]) < OUTLINE) {
            last--;
        }
        // An offset detector sees the other side half a turn later.
        const double left = first == 0 ? 2 * frames->orbit.center - (double)last : (double)first;
        const double right =
            last == width - 1 ? 2 * frames->orbit.center - (double)first : (double)last;
        for (int64_t x = first; x <= last; x++) {
            chords[start + x] =
                (float)(sqrt(fmax(((double)x - left) * (right - (double)x), 0)) / (double)width);
        }
    }
    const bool ok =
        chords && buffer_write_at(to, 0, chords, count * (int64_t)sizeof *chords, error);
    free(chords);
    return ok;
}

// `seen` is the backprojection of ones, and the depths begin as that of the outlines.
static void find_depths(const PowerVolumes *volumes, const float *seen) {
    const int64_t *dims = volumes->shape.dims;
    const int64_t plane = dims[1] * dims[2];
    for (int64_t pixel = 0; pixel < plane; pixel++) {
        float most = 0;
        for (int64_t i = pixel; i < dims[0] * plane; i += plane) {
            most = fmaxf(most, seen[i]);
        }
        for (int64_t i = pixel; i < dims[0] * plane; i += plane) {
            volumes->depth[i] = seen[i] > COVERED * most ? volumes->depth[i] / seen[i] : NAN;
        }
    }
}

static bool reconstruct(BandProjector *projector, const Band *band, const PowerVolumes *volumes,
                        const Monitor *monitor, Workspace *workspace) {
    Linop *linop = &projector->weighted;
    Error *error = workspace->error;
    const Runs views = {band->frames.views, band->frames.rows * band->frames.width};
    const int64_t bytes = space_bytes(linop->domain);
    const int64_t floats = space_floats(linop->range);
    const Buffer *frames =
        workspace_keep(workspace, buffer_from(workspace->device, band->frames.values,
                                              space_bytes(linop->range), error));
    Buffer *power = space_take(workspace, linop->range, 1);
    Buffer *data = space_take(workspace, linop->range, 1);
    Buffer *volume = space_take(workspace, linop->domain, 1);
    bool ok = !workspace->failed && buffer_fill(power, 1, range_of(0, floats), error) &&
              band_backproject(projector, volume, power, error) &&
              buffer_read(volume, volumes->powers[0], bytes, error) &&
              upload_outlines(&band->frames, data, error) &&
              band_backproject(projector, volume, data, error) &&
              buffer_read(volume, volumes->depth, bytes, error);
    if (ok) {
        find_depths(volumes, volumes->powers[0]);
    }
    for (int k = 0; ok && k < FITTED_POWERS; k++) {
        Problem problem = {
            linop,
            linop->domain,
            linop->range,
            .data = data,
            volume,
            ITERATIONS,
            .monitor = monitor_part(monitor, (double)k / FITTED_POWERS, (k + 1.0) / FITTED_POWERS)};
        problem.monitor.follow = NULL;
        const int64_t *dims = volumes->shape.dims;
        ok = runs_multiply(power, power, frames, views, error) &&
             vector_combine(data, 0, power, 1, floats, error) &&
             band_filter(projector, data, error) && buffer_zero(volume, error) &&
             cgls_solve(&problem, error) && buffer_read(volume, volumes->powers[k], bytes, error) &&
             sample_smooth(&(FrameSample){volumes->powers[k], dims[0], dims[1], .width = dims[2]},
                           SMOOTHINGS, error);
    }
    return ok;
}

// Fits the coefficients from the second on, so many of them, and gives the standard error of the
// last.
static double solve(const Evidence *evidence, int unknowns, double *coefficients) {
    double normal[4] = {0};
    double sums[2] = {0};
    for (const Evidence *equation = evidence; equation < evidence + EQUATIONS; equation++) {
        double totals[FITTED_POWERS] = {0};
        double squares = 0;
        for (int block = 0; block < EVIDENCE_BLOCKS; block++) {
            double residual = 0;
            for (int k = 0; k < FITTED_POWERS; k++) {
                totals[k] += equation->terms[block][k];
                residual += equation->terms[block][k] * coefficients[k];
            }
            squares += residual * residual;
        }
        const double variance = squares + pow(MODEL_ERROR * totals[1], 2);
        for (int i = 0; variance > 0 && i < unknowns; i++) {
            sums[i] -= totals[1 + i] * totals[0] / variance;
            for (int j = 0; j < unknowns; j++) {
                normal[i * unknowns + j] += totals[1 + i] * totals[1 + j] / variance;
            }
        }
    }
    const double precision =
        unknowns == 1 ? normal[0] : normal[3] - normal[1] * normal[2] / normal[0];
    if (!(precision > 0) || !small_solve(normal, sums, unknowns)) {
        return INFINITY;
    }
    memcpy(coefficients + 1, sums, (size_t)unknowns * sizeof *sums);
    return 1 / sqrt(precision);
}

// The materials and the weights depend on the coefficients, so the fit is repeated.
static bool refine(const PowerVolumes *volumes, Evidence *evidence, int unknowns,
                   double *coefficients, double *doubt, Error *error) {
    bool ok = true;
    for (int round = 0; ok && round < ROUNDS; round++) {
        for (int64_t i = 0; ok && i < SCALES && volumes[i].depth; i++) {
            ok = evidence_of_materials(&volumes[i], coefficients, evidence + 2 * i, error);
        }
        solve(evidence, unknowns, coefficients);
        *doubt = solve(evidence, unknowns, coefficients);
    }
    return ok;
}

// Hardening only ever bends the curve upwards.
static bool is_convex(const double *coefficients) {
    return coefficients[1] >= 0 && coefficients[1] + 3 * coefficients[2] >= 0;
}

static bool fit_volumes(const PowerVolumes *volumes, Evidence *evidence, HardeningFit *fit,
                        Error *error) {
    double square[FITTED_POWERS] = {1};
    double cube[FITTED_POWERS];
    double doubt = 0;
    if (!refine(volumes, evidence, 1, square, &fit->doubt, error)) {
        return false;
    }
    memcpy(cube, square, sizeof cube);
    if (square[1] <= fmax(SIGNIFICANCE * fit->doubt, FAINTEST)) {
        return true;
    }
    const bool ok = refine(volumes, evidence, 2, cube, &doubt, error);
    memcpy(fit->coefficients,
           fabs(cube[2]) > SIGNIFICANCE * doubt && is_convex(cube) ? cube : square, sizeof cube);
    return ok;
}

static bool make_room(PowerVolumes *volumes, Shape shape, Error *error) {
    const int64_t count = shape_count(&shape);
    *volumes =
        (PowerVolumes){shape, .depth = allocate((1 + FITTED_POWERS) * count, sizeof(float), error)};
    for (int k = 0; volumes->depth && k < FITTED_POWERS; k++) {
        volumes->powers[k] = volumes->depth + (1 + k) * count;
    }
    return volumes->depth != NULL;
}

// Grains of about a voxel make no materials of their own, but in bins they are one even material.
static bool bin_volumes(const PowerVolumes *fine, PowerVolumes *coarse, Error *error) {
    const int64_t *dims = fine->shape.dims;
    const int64_t deep = min64(dims[0], COARSE_BIN);
    const int64_t side = dims[1] / COARSE_BIN;
    if (side < NARROWEST_COARSE) {
        return true;
    }
    if (!make_room(coarse, (Shape){3, {dims[0] / deep, side, side}}, error)) {
        return false;
    }
    const int64_t each = deep * COARSE_BIN * COARSE_BIN;
    for (int64_t i = 0; i < shape_count(&coarse->shape) * each; i++) {
        const int64_t to = i / each;
        const int64_t z = to / side / side * deep + i % each / COARSE_BIN / COARSE_BIN;
        const int64_t y = to / side % side * COARSE_BIN + i / COARSE_BIN % COARSE_BIN;
        const int64_t from = (z * dims[1] + y) * dims[2] + to % side * COARSE_BIN + i % COARSE_BIN;
        coarse->depth[to] += fine->depth[from] / (float)each;
        for (int k = 0; k < FITTED_POWERS; k++) {
            coarse->powers[k][to] += fine->powers[k][from] / (float)each;
        }
    }
    return true;
}

bool hardening_fit(Device *device, const Band *band, bool is_whole, HardeningFit *fit,
                   const Monitor *monitor, Error *error) {
    *fit = (HardeningFit){{1}, INFINITY};
    BandProjector projector;
    Workspace workspace = {device, .error = error};
    Evidence evidence[EQUATIONS] = {0};
    bool ok = band_projector_open(&projector, device, band, monitor, error);
    PowerVolumes volumes[SCALES] = {0};
    ok = ok && make_room(volumes, projector.volume, error) &&
         reconstruct(&projector, band, volumes, monitor, &workspace) &&
         bin_volumes(volumes, volumes + 1, error);
    workspace_free(&workspace);
    band_projector_close(&projector);
    ok = ok &&
         (band->has_rays || !is_whole ||
          evidence_of_masses(&band->frames, &evidence[EQUATIONS - 1], error)) &&
         fit_volumes(volumes, evidence, fit, error);
    free(volumes[1].depth);
    free(volumes[0].depth);
    return ok;
}
