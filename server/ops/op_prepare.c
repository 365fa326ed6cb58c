// The ops that stop short of reconstructing: prepare and find_center.

#include "server/ops/scan.h"
#include "server/ops/stream.h"

static bool correct_slab(void *state, const Slab *slab, Error *error) {
    Scan *scan = state;
    return correction_apply(&scan->correction, &slab->output, &slab->inputs[0], slab->rows,
                            &scan->faults, error);
}

static int64_t scratch_bytes(void *state, int64_t rows) {
    const Scan *scan = state;
    return correction_bytes(&scan->correction, scan->geometry.view_count, rows);
}

static bool prepare(Call *call, Error *error) {
    Scan scan;
    bool ok = scan_open(call, &scan, error);
    if (ok && (json_get(call->params, "center") || json_get(call->params, "pixel_size_um"))) {
        call_warn(call, "prepare neither applies nor keeps \"center\" and \"pixel_size_um\". Give "
                        "them to the reconstruction.");
    }
    if (ok) {
        const SlabTask task = {&scan,
                               correct_slab,
                               scratch_bytes,
                               .input_axes = {1},
                               .output_axis = 1,
                               .output_shape = input_shape(&scan.frames)};
        const Product product = {.shape = shape_for_users(task.output_shape, 1, scan.is_planar),
                                 .angles = scan.angles_assumed ? NULL : scan.geometry.angles};
        ok = stream_to_output(call, &task, &scan.frames, &product, error) &&
             scan_report_faults(&scan, error);
    }
    scan_close(&scan);
    return ok;
}

const Op PREPARE_OP = {
    .name = "prepare",
    .summary = "Turn a raw scan into line integrals: darks, flats and the logarithm.",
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
