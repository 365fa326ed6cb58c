// The ops that stop short of reconstructing: prepare, find_center and align.

#include "lib/scan/describe.h"
#include "lib/scan/part.h"
#include "lib/scan/passes.h"
#include "server/ops/tomography/scan_params.h"

static void report(Call *call) {
    report_scan(call, call->state);
}

static bool plan_prepare(Call *call, Error *error) {
    ScanSpec spec;
    if (!read_scan_spec(call, FOR_LINE_INTEGRALS, &spec, error)) {
        return false;
    }
    Scan *scan = call->state = scan_open(&call->plan, &spec, error);
    // The output remembers the centre. Where none is settled here, a reconstruction searches for
    // it.
    return scan && (scan->spec.center.kind == CENTER_NOT_GIVEN || scan_plan_centers(scan, error)) &&
           scan_plan_line_integrals(call->state, error) && scan_plan_output(call->state, error);
}

const Op PREPARE_OP = {
    .name = "prepare",
    .summary = "Turn a raw scan into line integrals: darks, flats, the logarithm and the other "
               "corrections.",
    .gives = "Line integrals (angle, row, column). They remember their angles, centre and pixel "
             "size, except in a .npy file.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, ANGLE_PARAMS, SCAN_PARAMS, SURVEY_PARAMS, BEAM_PARAMS}},
    .plan = plan_prepare,
    .report = report,
};

static bool plan_find_center(Call *call, Error *error) {
    ScanSpec spec;
    return read_scan_spec(call, FOR_FINDING_CENTER, &spec, error) &&
           (call->state = scan_open(&call->plan, &spec, error)) &&
           scan_plan_centers(call->state, error);
}

const Op FIND_CENTER_OP = {
    .name = "find_center",
    .summary = "Find the column of the rotation axis, for a half or a full turn.",
    .gives = "center, its confidence from 0 to 1, and tilt_deg; for a cone also direction, and "
             "laminography_deg if that is auto.",
    .params = {{INPUT_PARAM, ANGLE_PARAMS, SCAN_PARAMS, SURVEY_PARAMS, BEAM_PARAMS}},
    .plan = plan_find_center,
    .report = report,
};

// Views that the job leaves out get no shift.
static bool give_shifts(void *state, const Slab *slab, Error *error) {
    const Scan *scan = state;
    const ScanInfo *info = &scan->info;
    double *all = plan_allocate(scan->plan, 2 * info->all_views, sizeof *all, error);
    for (int64_t i = 0; all && i < 2 * info->views.count; i++) {
        all[2 * (info->views.start + i / 2 * info->views.step) + i % 2] = info->shifts[i];
    }
    Buffer *table =
        all ? buffer_from_doubles(scan->plan->device, all, 2 * info->all_views, error) : NULL;
    const Tensor shifts = tensor_dense(table, DTYPE_FLOAT32, slab->output.layout.shape);
    const bool ok = table && tensor_copy(&slab->output, &shifts, NULL, error);
    buffer_free(table);
    return ok;
}

static bool plan_align(Call *call, Error *error) {
    ScanSpec spec;
    if (json_get(call->params, "shifts") && !json_is_text(call->params, "shifts", "auto")) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "shifts",
                       "align finds the shifts itself. Leave \"shifts\" out.");
    }
    Scan *scan = read_scan_spec(call, FOR_ALIGNING, &spec, error)
                     ? call->state = scan_open(&call->plan, &spec, error)
                     : NULL;
    if (!scan || !scan_plan_centers(scan, error)) {
        return false;
    }
    const Shape shape = {2, {scan->info.all_views, 2}};
    return plan_add(
        &call->plan,
        &(Pass){.task = {scan, give_shifts, .is_undivided = true, .output_shape = shape},
                .product = {DTYPE_FLOAT32, shape, .field = "output"}},
        error);
}

const Op ALIGN_OP = {
    .name = "align",
    .summary = "Find how far the sample stands displaced in each view, without markers.",
    .gives =
        "The shifts (view, 2) in rows and columns, as \"shifts\" takes them; their root mean "
        "square as jitter; their shift_uncertainty; and the center and tilt_deg that go with them.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, ANGLE_PARAMS, SCAN_PARAMS, SURVEY_PARAMS, BEAM_PARAMS}},
    .plan = plan_align,
    .report = report,
};
