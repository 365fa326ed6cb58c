// sirt, cgls, tv and tgv.

#include "lib/recon/iterative.h"
#include "server/ops/matrices.h"
#include "server/ops/reconstruction.h"
#include "server/ops/solver_params.h"

#include <inttypes.h>
#include <math.h>

// Slabs stop at different iterations, so a loose tolerance leaves seams that no halo mends.
#define FAINTEST_SEAM 5e-3
#define SEAM_PER_TOLERANCE 20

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
    {"couple_slices", &BOOLEAN_TYPE, .fallback = "false",
     .help = "Penalise differences between slices too."},
    ITERATIONS_PARAM("300"),
    NONNEGATIVE_PARAM("true"),
    {0},
};

static bool calibrate(void *iterative, const ReconSlab *sample, Error *error) {
    return iterative_calibrate(iterative, sample, error);
}

static bool reconstruct(void *iterative, const ReconSlab *slab, Error *error) {
    return iterative_run(iterative, slab, error);
}

static int64_t scratch_bytes(void *iterative, const Device *device, const ReconSlab *slab) {
    return iterative_bytes(iterative, device, slab);
}

// The slices that a matrix's columns stand for. Its rows must be one slice's data, or all.
static bool fit_matrix(Call *call, CsrShape shape, Scan *scan, Error *error) {
    Geometry *geometry = &scan->geometry;
    if (!json_get(call->params, "size")) {
        json_set_integer(call->params, "size", llround(sqrt((double)shape.columns)));
    }
    const Shape size = shape_of_value(json_get(call->params, "size"));
    geometry->ny = size.dims[size.ndim - 2];
    geometry->nx = size.dims[size.ndim - 1];
    scan->volume_depth = size.ndim == 3 ? size.dims[0] : 0;
    if (scan->volume_depth && json_get(call->params, "slices")) {
        return FAIL_AT(
            error, ERROR_INVALID_VALUE, "slices",
            "A matrix for the whole volume cannot make a part of it. Leave \"slices\" out.");
    }
    if (shape_count(&size) != shape.columns) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "size",
                       "The matrix has %" PRId64 " columns, and a size of %s has %" PRId64
                       " pixels. Set \"size\" to the image that they stand for.",
                       shape.columns, shape_text(&size).text, shape_count(&size));
    }
    const int64_t samples =
        geometry->view_count * geometry->width * (scan->volume_depth ? scan->rows.count : 1);
    return samples == shape.rows ||
           FAIL_AT(error, ERROR_SHAPE_MISMATCH, "matrix",
                   "The matrix has %" PRId64 " rows, and the input has %" PRId64 " samples %s.",
                   shape.rows, samples, scan->volume_depth ? "in all" : "for each slice");
}

static bool open_scan(Call *call, Scan *scan, Matrix matrices[2], Error *error) {
    *scan = (Scan){0};
    if (!json_get(call->params, "matrix")) {
        return (cJSON_GetArraySize(json_get(call->params, "size")) < 3 ||
                FAIL_AT(error, ERROR_INVALID_VALUE, "size",
                        "A size of three axes needs \"matrix\". Choose slices with \"rows\".")) &&
               reconstruction_open(call, scan, error);
    }
    if (json_get(call->params, "angles") || json_get(call->params, "center")) {
        call_warn(call,
                  "The matrix is the whole geometry, so \"angles\" and \"center\" were not used.");
    }
    return matrix_open(call, "matrix", &matrices[0], error) && scan_open(call, scan, error) &&
           scan_finish(scan, error) && fit_matrix(call, matrices[0].csr.shape, scan, error) &&
           matrix_transposed(call, &matrices[0], &matrices[1], error);
}

// Coupled slabs that disagree where they meet are solved again with twice the halo.
static bool solve_slabs(Scan *scan, Iterative *iterative, Error *error) {
    const CorrectionFaults faults = scan->faults;
    const bool in_halves = json_is_text(scan->call->params, "precision", "half");
    const double tolerance = fmax(iterative->tolerance, in_halves ? HALVES_NOISE : 0);
    SeamCheck seams = {.allowed = fmax(FAINTEST_SEAM, SEAM_PER_TOLERANCE * tolerance)};
    Method method = {iterative, reconstruct, scratch_bytes, .seams = &seams,
                     .halo = iterative_halo(iterative, &scan->geometry, scan->volume_rows.count)};
    bool ok = false;
    do {
        scan->faults = faults;
        ok = reconstruction_run(scan, &method, error);
        method.halo *= 2;
    } while (
        discard_if_slabs_disagree(scan->call, &seams, &iterative->history, iterative->iterations));
    return ok;
}

static bool run(Call *call, Algorithm algorithm, Error *error) {
    const cJSON *params = call->params;
    const bool has_matrix = json_get(params, "matrix") != NULL;
    Matrix matrices[2];
    Iterative iterative = {
        .algorithm = algorithm,
        .matrix = has_matrix ? &matrices[0].csr : NULL,
        .transpose = has_matrix ? &matrices[1].csr : NULL,
        .iterations = param_integer(params, "iterations", 1),
        .tolerance = param_number(params, "tolerance", 0),
        .nonnegative = param_flag(params, "nonnegative", false),
        .variation = {param_number(params, "lambda", NAN), param_flag(params, "isotropic", true),
                      param_flag(params, "couple_slices", false), param_number(params, "alpha", 0)},
    };
    const bool coupled = iterative.variation.across_slices;
    const bool searches = algorithm == ALGORITHM_VARIATION && isnan(iterative.variation.weight);
    Scan scan;
    bool ok = open_scan(call, &scan, matrices, error) &&
              ((scan.is_dry && !searches && !coupled) ||
               reconstruction_sample(
                   &scan, &(Method){&iterative, calibrate, scratch_bytes, .halo = coupled},
                   searches, error));
    if (ok && algorithm == ALGORITHM_VARIATION) {
        json_set_number(call->result, "lambda", iterative.variation.weight);
    }
    ok = ok && solve_slabs(&scan, &iterative, error);
    if (ok && !scan.is_dry) {
        // Stopping SIRT and CGLS early is the usual way to use them.
        report_history(call, &iterative.history,
                       iterative.tolerance > 0 && algorithm == ALGORITHM_VARIATION);
    }
    iterative_release(&iterative);
    scan_close(&scan);
    return ok;
}

static bool run_sirt(Call *call, Error *error) {
    return run(call, ALGORITHM_SIRT, error);
}

static bool run_cgls(Call *call, Error *error) {
    return run(call, ALGORITHM_CGLS, error);
}

static bool run_variation(Call *call, Error *error) {
    return run(call, ALGORITHM_VARIATION, error);
}

#define GIVES                                                                                      \
    "Slices (z, y, x); the iterations run, whether they converged, and the history of the "        \
    "objective"

const Op SIRT_OP = {
    .name = "sirt",
    .summary = "Reconstruct by the simultaneous iterative reconstruction technique.",
    .gives = GIVES ".",
    .params = {{RECONSTRUCTION_PARAMS, PART_PARAMS, SOLVER_PARAMS, SIRT_PARAMS}},
    .run = run_sirt,
};

const Op CGLS_OP = {
    .name = "cgls",
    .summary = "Reconstruct by conjugate gradients on the least-squares problem.",
    .gives = GIVES ".",
    .params = {{RECONSTRUCTION_PARAMS, PART_PARAMS, SOLVER_PARAMS, CGLS_PARAMS}},
    .run = run_cgls,
};

const Op TV_OP = {
    .name = "tv",
    .summary =
        "Reconstruct from few or noisy views: minimise |Ax - b|^2 / 2 + lambda * total variation.",
    .gives = GIVES "; the lambda used.",
    .params = {{RECONSTRUCTION_PARAMS, PART_PARAMS, SOLVER_PARAMS, VARIATION_PARAMS,
                ISOTROPIC_PARAM}},
    .run = run_variation,
};

const Op TGV_OP = {
    .name = "tgv",
    .summary =
        "As tv, with total generalised variation, which leaves smooth gradients without steps.",
    .gives = GIVES "; the lambda used.",
    .params = {{RECONSTRUCTION_PARAMS, PART_PARAMS, SOLVER_PARAMS, VARIATION_PARAMS,
                ISOTROPIC_PARAM, ALPHA_PARAM}},
    .run = run_variation,
};
