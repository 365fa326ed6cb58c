// fbp and center_sweep.

#include "lib/recon/fbp.h"
#include "server/ops/reconstruction.h"

#include <math.h>

#define MOST_CENTERS 4096

static const Param PARAMS[] = {
    {"filter", &CHOICE_TYPE, .fallback = "\"ramp\"", .choices = FILTER_NAMES,
     .help = "The window on the ramp filter. Any but ramp trades sharpness for less noise."},
    {"cutoff", &NUMBER_TYPE, .fallback = "1", .least = 0.001, .most = 1,
     .help = "Where the window ends, as a fraction of the Nyquist frequency."},
    {0},
};

static bool reconstruct(void *design, const ReconSlab *slab, Error *error) {
    return fbp_run(design, slab, error);
}

static int64_t scratch_bytes(void *design, const Device *device, const ReconSlab *slab) {
    (void)design;
    return fbp_bytes(device, &slab->geometry, slab->packing);
}

static bool run_on(Scan *scan, Error *error) {
    Call *call = scan->call;
    FbpDesign design = {0};
    const bool ok =
        fbp_design(&design, &scan->geometry, param_choice(call->params, "filter", FILTER_NAMES),
                   param_number(call->params, "cutoff", 1), error) &&
        reconstruction_run(
            scan, &(Method){&design, reconstruct, scratch_bytes, .reads_frames = true}, error);
    if (ok && design.coverage < 0.95) {
        call_warn(call,
                  "The views cover only %.3g of 180 degrees, so the slices are smeared and too "
                  "faint. If the scan was complete, check \"angles\" and \"angle_unit\".",
                  180 * design.coverage);
    }
    fbp_design_release(&design);
    return ok;
}

static bool run(Call *call, Error *error) {
    Scan scan;
    const bool ok = reconstruction_open(call, &scan, error) && run_on(&scan, error);
    scan_close(&scan);
    return ok;
}

const Op FBP_OP = {
    .name = "fbp",
    .summary = "Reconstruct slices by filtered backprojection, from a raw scan or a sinogram.",
    .gives =
        "Slices (z, y, x), one for each row; the center used and, if it was found, its confidence.",
    .params = {{RECONSTRUCTION_PARAMS, PART_PARAMS, SIZE_PARAM, PARAMS}},
    .run = run,
};

static bool check_span(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsArray(value) ? check_list(param, value, &NUMBER_TYPE, 2, 2, error)
                                : NUMBER_TYPE.check(param, value, error);
}

static cJSON *span_schema(const Param *param) {
    return ANY_OF(NUMBER_TYPE.schema(param), list_schema(NUMBER_TYPE.schema(param), 2, 2));
}

static const ParamType SPAN_TYPE = {"span", check_span, span_schema};

static const Param SWEEP_PARAMS[] = {
    {"row", &INTEGER_TYPE, .least = -LONGEST_SIDE, .most = LONGEST_SIDE,
     .help = "The detector row. Default: the middle one of \"rows\"."},
    {"range", &SPAN_TYPE, .fallback = "5", CENTER_BOUNDS,
     .help = "The centres to try: [first, last], or how far to go to each side of \"center\"."},
    {"step", &NUMBER_TYPE, .fallback = "0.5", .least = 0.001, .most = LONGEST_SIDE,
     .help = "From one centre to the next, in columns."},
    {0},
};

static double *list_centers(Scan *scan, int64_t *count, Error *error) {
    Call *call = scan->call;
    const cJSON *ends = json_get(call->params, "range")->child;
    if (!(ends ? scan_check_angles(scan, error) : scan_settle_centers(scan, error))) {
        return NULL;
    }
    const double step = param_number(call->params, "step", 1);
    const double reach = floor(param_number(call->params, "range", 0) / step + 1e-6) * step;
    const double first = ends ? ends->valuedouble : scan->geometry.centers[0] - reach;
    const double span = ends ? ends->next->valuedouble - first : 2 * reach;
    *count = (int64_t)floor(span / step + 1e-6) + 1;
    if (*count < 1 || *count > MOST_CENTERS) {
        error_set(error, ERROR_INVALID_VALUE, "range",
                  "From %g to %g in steps of %g is not 1 to %d centres.", first, first + span, step,
                  MOST_CENTERS);
        return NULL;
    }
    double *centers = call_allocate(call, *count, sizeof *centers, error);
    for (int64_t i = 0; centers && i < *count; i++) {
        centers[i] = round((first + (double)i * step) * 1e6) / 1e6;
    }
    return centers;
}

static bool sweep(Call *call, Error *error) {
    Scan scan;
    int64_t count = 0;
    const double *centers =
        scan_open_row(call, &scan, error) ? list_centers(&scan, &count, error) : NULL;
    bool ok = centers && scan_repeat_row(&scan, centers, count, error);
    if (ok) {
        json_set(call->result, "centers", cJSON_CreateDoubleArray(centers, (int)count));
        geometry_read_size(call, &scan.geometry);
        ok = run_on(&scan, error);
    }
    scan_close(&scan);
    return ok;
}

const Op CENTER_SWEEP_OP = {
    .name = "center_sweep",
    .summary = "Reconstruct one row at a series of centres, to pick the sharpest by eye.",
    .gives = "Slices (centre, y, x), one for each of the centers.",
    .params = {{RECONSTRUCTION_PARAMS, SIZE_PARAM, SWEEP_PARAMS, PARAMS}},
    .run = sweep,
};
