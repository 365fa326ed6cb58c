// The ops that stop short of reconstructing: prepare and find_center.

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
