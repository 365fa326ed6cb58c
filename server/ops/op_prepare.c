// The ops that stop short of reconstructing: prepare and find_center.

#include "server/ops/delivery.h"
#include "server/ops/scan_part.h"

static bool deliver(Scan *scan, Error *error) {
    ScanPart part = scan_part(scan, range_of(0, scan->rows.count));
    SlabTask task = scan_part_task(&part);
    const Product product = {.shape = shape_for_users(task.output_shape, 1, scan->is_planar),
                             .angles = scan->angles_assumed ? NULL : scan->geometry.angles};
    return stream_to_output(scan->call, &task, part.inputs, &product, error) &&
           scan_report_faults(scan, error);
}

static bool prepare(Call *call, Error *error) {
    const bool stitches = param_flag(call->params, "half_acquisition", false);
    if ((json_get(call->params, "center") && !stitches) ||
        (json_get(call->params, "pixel_size_um") && !json_get(call->params, "paganin"))) {
        call_warn(call, "prepare neither applies nor keeps \"center\" and \"pixel_size_um\". Give "
                        "them to the reconstruction, in the pixels that prepare gives.");
    }
    Scan scan;
    const bool ok = scan_open(call, &scan, error) &&
                    (!stitches || scan_settle_centers(&scan, error)) && scan_finish(&scan, error) &&
                    deliver(&scan, error);
    scan_close(&scan);
    return ok;
}

const Op PREPARE_OP = {
    .name = "prepare",
    .summary = "Turn a raw scan into line integrals: darks, flats, the logarithm and the other "
               "corrections.",
    .gives = "Line integrals (angle, row, column). Only an HDF5 file keeps the angles with them.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, ANGLE_PARAMS, SCAN_PARAMS}},
    .run = prepare,
};

static bool find_center(Call *call, Error *error) {
    Scan scan;
    CenterEstimate estimate;
    bool ok = scan_open(call, &scan, error) && scan_find_center(&scan, &estimate, error);
    if (ok) {
        json_set_text(call->params, "center", "auto");
        json_set_number(call->result, "center", estimate.center);
        json_set_number(call->result, "confidence", estimate.confidence);
    }
    scan_close(&scan);
    return ok;
}

const Op FIND_CENTER_OP = {
    .name = "find_center",
    .summary = "Find the column of the rotation axis, for a half or a full turn.",
    .gives = "center, and its confidence from 0 to 1.",
    .params = {{INPUT_PARAM, ANGLE_PARAMS, SCAN_PARAMS}},
    .run = find_center,
};
