// What must be done to a scan as a whole before its rows can be streamed.

#include "server/ops/holding.h"
#include "server/ops/scan_part.h"
#include "server/ops/stream.h"

#include <math.h>

#define PREPARING_SHARE 0.2 // of the progress that is left
#define FILTERING_SHARE 0.4

// The correction stays, for what the faults are called.
static void mark_corrected(Scan *scan) {
    Preparation *preparation = &scan->preparation;
    *preparation =
        (Preparation){preparation->view_count, preparation->width / preparation->binning.columns,
                      preparation->correction, .binning = NO_BINNING};
    scan->fields = (Input){0};
    scan->is_corrected = true;
}

static bool filter_frames(void *state, const Slab *slab, Error *error) {
    const Scan *scan = state;
    return paganin_apply(&scan->paganin, &slab->output, &slab->inputs[0], &slab->monitor, error);
}

static int64_t filter_bytes(void *state, int64_t frames) {
    const Scan *scan = state;
    Shape shape = input_shape(&scan->frames);
    shape.dims[0] = frames;
    return paganin_bytes(scan->call->device, &scan->paganin, &shape);
}

// The filter needs whole frames and the steps before it whole columns of views, so the scan is
// prepared by rows, filtered by frames, and only then reconstructed. No slab sees another's edge.
static bool retrieve_phase(Scan *scan, Error *error) {
    Call *call = scan->call;
    const Range prepared = scan->phase_starts;
    if (prepared.count == 0) {
        return true;
    }
    ScanPart part = scan_part_at(scan, prepared);
    SlabTask prepare = scan_part_task(&part);
    const SlabTask filter = {scan, filter_frames, filter_bytes, .granule = 2,
                             .output_shape = prepare.output_shape};
    Holding frames;
    if (!stream_unpack(call, &scan->frames, error) ||
        !holding_create(call, "input", DTYPE_FLOAT32, &prepare.output_shape, &frames, error) ||
        !stream_to_sink(call, &prepare, part.inputs, &frames.sink,
                        call_take_progress(call, PREPARING_SHARE), error)) {
        return false;
    }
    scan->paganin.has_logarithm =
        scan->preparation.correction.minus_log || !preparation_has_transmission(&scan->preparation);
    mark_corrected(scan);
    scan->frames = frames.input;
    scan->starts = (Range){(scan->starts.start - prepared.start) / prepared.step,
                           scan->starts.step / prepared.step, scan->starts.count};
    return stream_to_sink(call, &filter, &frames.input, &frames.sink,
                          call_take_progress(call, FILTERING_SHARE), error);
}

static bool stitch_halves(Scan *scan, double *centers, Error *error) {
    Geometry *geometry = &scan->geometry;
    Stitch *stitch = &scan->preparation.stitch;
    double overlap = INFINITY;
    for (int64_t row = 0; row < scan->rows.count; row++) {
        overlap =
            fmin(overlap, 2 * fmin(centers[row], (double)(geometry->width - 1) - centers[row]) + 1);
    }
    if (overlap < 0) {
        return FAIL_AT(
            error, ERROR_INVALID_VALUE, "center",
            "The halves of a half acquisition do not meet unless the centre is on the detector.");
    }
    if (!stitch_plan(stitch, scan->call->device, geometry, scan->rows.count, error)) {
        return false;
    }
    json_set_number(scan->call->result, "overlap",
                    round(overlap * (double)scan->binning * 100) / 100);
    *geometry = (Geometry){.width = stitch->width, stitch->view_count, stitch->angles, centers};
    for (int64_t row = 0; row < scan->rows.count; row++) {
        centers[row] = (double)(stitch->width - 1) / 2;
    }
    return check_side(&scan->frames, stitch->width, error);
}

static bool settle_geometry(Scan *scan, Error *error) {
    Geometry *geometry = &scan->geometry;
    const double binning = (double)scan->binning;
    geometry->width /= scan->binning;
    if (!geometry->centers) {
        return true;
    }
    double *centers = call_allocate(scan->call, scan->rows.count, sizeof *centers, error);
    for (int64_t row = 0; centers && row < scan->rows.count; row++) {
        centers[row] = (geometry->centers[row] - (binning - 1) / 2) / binning;
    }
    geometry->centers = centers;
    return centers && (!param_flag(scan->call->params, "half_acquisition", false) ||
                       stitch_halves(scan, centers, error));
}

bool scan_finish(Scan *scan, Error *error) {
    // Only a search for lambda needs the frames in a dry run.
    const bool is_read = !scan->is_dry || json_text(scan->call->params, "lambda");
    return (!is_read || retrieve_phase(scan, error)) && settle_geometry(scan, error);
}

bool scan_repeat_row(Scan *scan, const double *centers, int64_t count, Error *error) {
    Call *call = scan->call;
    if (!retrieve_phase(scan, error)) {
        return false;
    }
    ScanPart part = scan_part(scan, range_of(0, 1));
    const SlabTask task = scan_part_task(&part);
    Tensor row;
    const bool ok = tensor_new(&row, call->device, DTYPE_FLOAT32, task.output_shape, error) &&
                    stream_to_sink(call, &task, part.inputs, &(Sink){.buffer = row.buffer},
                                   call_prelude_monitor(call), error);
    mark_corrected(scan);
    scan->only_row = row.buffer;
    scan->rows = (Range){scan->rows.start, 0, count};
    scan->starts = range_of(0, count);
    scan->is_planar = false;
    scan->geometry.centers = centers;
    return ok && settle_geometry(scan, error);
}
