#include "lib/prep/correction.h"

#include <math.h>

static double mean_of(const double *values, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += values[i];
    }
    return sum / (double)count;
}

double bright_edge_level(const double *line, int64_t width) {
    const int64_t count = clamp64(width / 32, 6, 32);
    if (width < 4 * count) {
        return 0;
    }
    const double *right = line + width - count;
    const double *edge = mean_of(line, count) > mean_of(right, count) ? line : right;
    const double level = mean_of(edge, count);
    const double shadow = level - mean_of(line, width);
    for (int64_t i = 0; i < count; i++) {
        if (!(fabs(edge[i] - level) < shadow / 2)) {
            return 0;
        }
    }
    return shadow < level ? level : 0;
}

int64_t correction_bytes(const Correction *correction, int64_t views, int64_t rows) {
    return correction->normalize_by_air ? views * rows * (int64_t)sizeof(float) : 0;
}

bool correction_apply(const Correction *correction, const Tensor *out, const RawSlab *raw,
                      bool stops_at_transmission, Error *error) {
    Device *device = out->buffer->device;
    const Tensor *frames = &raw->frames;
    const int64_t *dims = frames->layout.shape.dims;
    const int64_t lines = dims[0] * dims[1];
    const char *options = tensor_input_option(frames->dtype);
    const Launch measure = launch_lines("correct.cl", "measure_air", options, 1, lines);
    const Launch correct =
        launch_lines("correct.cl", "correct", options, lines, divide_up(dims[2], 8));
    const Range counted = raw->faults ? raw->counted : range_of(0, 0);
    cl_uint counts[3] = {0};
    Buffer *counters = buffer_new(device, sizeof counts, error);
    Buffer *air = NULL;
    bool ok = counters && buffer_zero(counters, error);
    if (ok && correction->normalize_by_air) {
        air = buffer_new(device, correction_bytes(correction, dims[0], dims[1]), error);
        ok = air &&
             LAUNCH(device, &measure, error, ARG_BUFFER(air), ARG_TENSOR(frames), ARG_INT(lines),
                    ARG_INT(dims[1]), ARG_INT(dims[2]), ARG_TENSOR(&raw->fields));
    }
    ok = ok &&
         LAUNCH(device, &correct, error, ARG_TENSOR(out), ARG_TENSOR(frames), ARG_INT(dims[1]),
                ARG_INT(dims[2]), ARG_TENSOR(&raw->fields), ARG_BUFFER(correction->flat_places),
                ARG_INT2(raw->views.start, raw->views.step), ARG_BUFFER(air),
                ARG_INT(correction->minus_log),
                ARG_INT(correction->minus_log && !stops_at_transmission),
                ARG_INT2(counted.start, counted.start + counted.count), ARG_BUFFER(counters)) &&
         (!raw->faults || buffer_read(counters, counts, sizeof counts, error));
    if (raw->faults) {
        raw->faults->seen += dims[0] * counted.count * dims[2];
        raw->faults->not_finite += counts[0];
        raw->faults->dead += counts[1];
        raw->faults->starved += counts[2];
    }
    buffer_free(air);
    buffer_free(counters);
    return ok;
}
