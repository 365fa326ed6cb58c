// sirt, cgls, tv and tgv.

#include "lib/recon/iterative_plan.h"
#include "server/engine/matrix_input.h"
#include "server/ops/solver_params.h"
#include "server/ops/tomography/series_params.h"

#include <inttypes.h>
#include <math.h>

#define NONNEGATIVE_PARAM(by_default)                                                              \
    { "nonnegative", &BOOLEAN_TYPE, .fallback = (by_default), .help = "Allow no negative values." }

static const Param SOLVER_PARAMS[] = {
    {"tolerance", &NUMBER_TYPE, .fallback = "0.0001", .least = 0, .most = 1,
     .help = "A slice is done when iterations change it by less than this fraction. 0 runs all "
             "iterations."},
    {"initial", &SOURCE_TYPE,
     .help = "Slices to start from, in the shape and units of the output."},
    {"matrix", &SOURCE_TYPE,
     .help = "A CSR matrix in place of the projector, with a row for each (angle, column) and a "
             "column for each "
             "(y, x). With a size of [nz, ny, nx], a row for each element of the input and a "
             "column for each voxel."},
    {"size", &SIZE_OR_VOLUME_TYPE, .least = 1, .most = LONGEST_SIDE,
     .help = "Of each slice: n or [ny, nx]; with a matrix also [nz, ny, nx]. Default: the "
             "detector's width, or "
             "the square that a matrix's columns make."},
    {0},
};

static const Param SIRT_PARAMS[] = {ITERATIONS_PARAM("200"), NONNEGATIVE_PARAM("false"), {0}};
static const Param CGLS_PARAMS[] = {ITERATIONS_PARAM("20"), {0}};

static const Param VARIATION_PARAMS[] = {
    {"lambda", &NUMBER_OR_AUTO_TYPE, .fallback = "\"auto\"", .least = 0, .most = 1e38,
     .help = "The weight of the variation, in pixel units. \"auto\" picks the one that best "
             "predicts views held out."},
    {"couple_slices", &BOOLEAN_TYPE,
     .help = "Penalise differences between slices too. Default: true if the beam couples them, as "
             "a cone does."},
    ITERATIONS_PARAM("300"),
    NONNEGATIVE_PARAM("true"),
    {0},
};

typedef struct {
    Volume volume;
    const IterativePlan *solver; // This is NULL for a time series.
    SeriesSolver series;
} Solving;

// The matrix's columns must stand for the slices, and its rows for the data of one slice or of all.
static bool check_matrix(const Volume *volume, CsrShape shape, Error *error) {
    const Geometry geometry = volume_geometry(volume);
    const bool is_whole = !geometry_is_slicewise(&geometry);
    const Shape *size = &volume->spec.size;
    if (is_whole && volume->scan->spec.slices) {
        return FAIL_AT(
            error, ERROR_INVALID_VALUE, "slices",
            "A matrix for the whole volume cannot make a part of it. Leave \"slices\" out.");
    }
    if (shape_count(size) != shape.columns) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "size",
                       "The matrix has %" PRId64 " columns, and a size of %s has %" PRId64
                       " pixels. Set \"size\" to the image that they stand for.",
                       shape.columns, shape_text(size).text, shape_count(size));
    }
    const int64_t samples = geometry.view_count * geometry.width * (is_whole ? geometry.height : 1);
    return samples == shape.rows ||
           FAIL_AT(error, ERROR_SHAPE_MISMATCH, "matrix",
                   "The matrix has %" PRId64 " rows, and the input has %" PRId64 " samples %s.",
                   shape.rows, samples, is_whole ? "in all" : "for each slice");
}

static bool plan_with_matrix(Call *call, const ScanSpec *spec, Volume *volume, Iterative *settings,
                             Error *error) {
    if (json_get(call->params, "angles") || json_get(call->params, "center")) {
        CALL_WARN(call,
                  "The matrix is the whole geometry, so \"angles\" and \"center\" were not used.");
    }
    Matrix *matrix = plan_matrix_input(call, "matrix", error);
    if (!matrix) {
        return false;
    }
    const int64_t side = llround(sqrt((double)matrix->csr.shape.columns));
    const Shape size = json_get(call->params, "size") ? read_size(call) : (Shape){2, {side, side}};
    const Matrix *transpose = plan_volume(call, spec, &size, volume, error) &&
                                      check_matrix(volume, matrix->csr.shape, error)
                                  ? plan_transpose(matrix, error)
                                  : NULL;
    settings->matrix = &matrix->csr;
    settings->transpose = transpose ? &transpose->csr : NULL;
    return transpose != NULL;
}

static void settle_coupling(Call *call, const Geometry *geometry, Iterative *settings) {
    if (settings->algorithm == ALGORITHM_VARIATION) {
        settings->variation.across_slices =
            param_flag(call->params, "couple_slices", geometry->rays && geometry->nz > 1);
        json_set(call->used, "couple_slices", cJSON_CreateBool(settings->variation.across_slices));
    }
}

static bool plan_series_volume(void *state, Volume *volume, bool is_trial, Error *error) {
    Call *call = state;
    SeriesSolver *solver = &((Solving *)call->state)->series;
    settle_coupling(call, &volume->scan->geometry, &solver->iterative);
    return iterative_plan_in_series(solver, volume, is_trial, error);
}

static bool plan_solver(Call *call, Algorithm algorithm, Error *error) {
    const cJSON *params = call->params;
    Iterative settings = {
        .algorithm = algorithm,
        .iterations = param_integer(params, "iterations", 1),
        .tolerance = param_number(params, "tolerance", 0),
        .nonnegative = param_flag(params, "nonnegative", false),
        .variation = {param_number(params, "lambda", NAN), param_flag(params, "isotropic", true),
                      .ratio = param_number(params, "alpha", 0)},
    };
    if (!json_get(params, "matrix") && read_size(call).ndim == 3) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "size",
                       "A size of three axes needs \"matrix\". Choose slices with \"rows\".");
    }
    ScanSpec spec;
    Solving *self = call_new_state(call, sizeof *self, error);
    if (json_get(params, "matrix") && json_get(params, "vectors")) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "vectors",
                       "Give either \"matrix\" or \"vectors\".");
    }
    if (!self || !read_scan_spec(call, FOR_SOLVING, &spec, error) ||
        !read_series_spec(call, &spec, error)) {
        return false;
    }
    if (is_time_series(&spec.series)) {
        self->series = (SeriesSolver){&call->plan, .iterative = settings};
        return plan_time_series(call, &spec, (VolumeMaker){call, plan_series_volume}, &self->volume,
                                error);
    }
    if (!(json_get(params, "matrix")
              ? plan_with_matrix(call, &spec, &self->volume, &settings, error)
              : plan_volume(call, &spec, NULL, &self->volume, error))) {
        return false;
    }
    settle_coupling(call, &self->volume.scan->geometry, &settings);
    return (self->solver = iterative_plan(&self->volume, &settings,
                                          param_flag(params, "dry_run", false), error));
}

static void report(Call *call) {
    const Solving *self = call->state;
    const Iterative *iterative = self->solver ? &self->solver->iterative : &self->series.iterative;
    report_volume(call, &self->volume,
                  self->solver ? self->solver->method.halo : self->series.halo);
    if (iterative->algorithm == ALGORITHM_VARIATION) {
        json_set_number(call->result, "lambda", iterative->variation.weight);
    }
    if (!param_flag(call->params, "dry_run", false)) {
        report_history(call, &iterative->history);
    }
}

static bool plan_sirt(Call *call, Error *error) {
    return plan_solver(call, ALGORITHM_SIRT, error);
}

static bool plan_cgls(Call *call, Error *error) {
    return plan_solver(call, ALGORITHM_CGLS, error);
}

static bool plan_variation(Call *call, Error *error) {
    return plan_solver(call, ALGORITHM_VARIATION, error);
}

#define GIVES                                                                                      \
    "Slices (z, y, x), or (t, z, y, x) for a time series; the iterations run, whether they "       \
    "converged, and the history of the "                                                           \
    "objective"

const Op SIRT_OP = {
    .name = "sirt",
    .summary = "Reconstruct by the simultaneous iterative reconstruction technique.",
    .gives = GIVES ".",
    .params = {{RECONSTRUCTION_PARAMS, DIRECT_METHOD_PARAM, PART_PARAMS, SERIES_PARAMS,
                SOLVER_PARAMS, VECTORS_PARAM, SIRT_PARAMS}},
    .plan = plan_sirt,
    .report = report,
};

const Op CGLS_OP = {
    .name = "cgls",
    .summary = "Reconstruct by conjugate gradients on the least-squares problem.",
    .gives = GIVES ".",
    .params = {{RECONSTRUCTION_PARAMS, AUTO_METHOD_PARAM, PART_PARAMS, SERIES_PARAMS, SOLVER_PARAMS,
                VECTORS_PARAM, CGLS_PARAMS}},
    .plan = plan_cgls,
    .report = report,
};

const Op TV_OP = {
    .name = "tv",
    .summary =
        "Reconstruct from few or noisy views: minimise |Ax - b|^2 / 2 + lambda * total variation.",
    .gives = GIVES "; the lambda used.",
    .params = {{RECONSTRUCTION_PARAMS, AUTO_METHOD_PARAM, PART_PARAMS, SERIES_PARAMS, SOLVER_PARAMS,
                VECTORS_PARAM, VARIATION_PARAMS, ISOTROPIC_PARAM}},
    .plan = plan_variation,
    .report = report,
};

const Op TGV_OP = {
    .name = "tgv",
    .summary =
        "As tv, with total generalised variation, which leaves smooth gradients without steps.",
    .gives = GIVES "; the lambda used.",
    .params = {{RECONSTRUCTION_PARAMS, AUTO_METHOD_PARAM, PART_PARAMS, SERIES_PARAMS, SOLVER_PARAMS,
                VECTORS_PARAM, VARIATION_PARAMS, ISOTROPIC_PARAM, ALPHA_PARAM}},
    .plan = plan_variation,
    .report = report,
};
