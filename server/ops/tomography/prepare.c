// The ops that stop short of reconstructing: prepare and find_center.

#include "lib/scan/part.h"
#include "lib/scan/passes.h"
#include "server/ops/tomography/scan_params.h"

static void report(Call *call) {
    report_scan(call, call->state);
}

static bool plan_prepare(Call *call, Error *error) {
    const bool stitches = param_flag(call->params, "half_acquisition", false);
    if ((json_get(call->params, "center") && !stitches) ||
        (json_get(call->params, "pixel_size_um") && !json_get(call->params, "paganin"))) {
        CALL_WARN(call, "prepare neither applies nor keeps \"center\" and \"pixel_size_um\". Give "
                        "them to the reconstruction, in the pixels that prepare gives.");
    }
    ScanSpec spec;
    return read_scan_spec(call, FOR_LINE_INTEGRALS, &spec, error) &&
           (call->state = open_scan(call, &spec, error)) &&
           (!spec.needs_axis || scan_plan_centers(call->state, error)) &&
           scan_plan_line_integrals(call->state, error) && scan_plan_output(call->state, error);
}

const Op PREPARE_OP = {
    .name = "prepare",
    .summary = "Turn a raw scan into line integrals: darks, flats, the logarithm and the other "
               "corrections.",
    .gives = "Line integrals (angle, row, column). Only an HDF5 file keeps the angles with them.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, ANGLE_PARAMS, SCAN_PARAMS, SURVEY_PARAMS}},
    .plan = plan_prepare,
    .report = report,
};

static bool plan_find_center(Call *call, Error *error) {
    ScanSpec spec;
    if (!read_scan_spec(call, FOR_FINDING_CENTER, &spec, error)) {
        return false;
    }
    spec.center = (CenterSpec){.kind = CENTER_AUTO};
    return (call->state = open_scan(call, &spec, error)) && scan_plan_centers(call->state, error);
}

const Op FIND_CENTER_OP = {
    .name = "find_center",
    .summary = "Find the column of the rotation axis, for a half or a full turn.",
    .gives = "center, its confidence from 0 to 1, and tilt_deg.",
    .params = {{INPUT_PARAM, ANGLE_PARAMS, SCAN_PARAMS, SURVEY_PARAMS}},
    .plan = plan_find_center,
    .report = report,
};
