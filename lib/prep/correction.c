#include "lib/prep/correction.h"

#include "lib/prep/eigenflats.h"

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

int64_t correction_bytes(const Correction *correction, int64_t views, int64_t rows, int64_t width) {
    return (correction->normalize_by_air + (correction->flat_weights ? width : 0)) * views * rows *
           (int64_t)sizeof(float);
}

#define FAULT_KINDS 3

bool correction_begin(CorrectionPass *pass, Error *error) {
    const Tensor *frames = &pass->raw.frames;
    Device *device = frames->buffer->device;
    const int64_t *dims = frames->layout.shape.dims;
    const int64_t lines = dims[0] * dims[1];
    const Launch measure = launch_lines("prep/correct.cl", "measure_air",
                                        tensor_input_option(frames->dtype), 1, lines);
    if (!pass->raw.faults) {
        pass->raw.counted = range_of(0, 0);
    } else if (!(pass->counters = buffer_new(device, FAULT_KINDS * sizeof(cl_uint), error)) ||
               !buffer_zero(pass->counters, error)) {
        return false;
    }
    return !pass->correction.normalize_by_air ||
           ((pass->air = buffer_new(device, lines * (int64_t)sizeof(float), error)) &&
            LAUNCH(device, &measure, error, ARG_BUFFER(pass->air), ARG_TENSOR(frames),
                   ARG_INT(lines), ARG_INT(dims[1]), ARG_INT(dims[2]),
                   ARG_TENSOR(&pass->raw.fields)));
}

bool correction_end(CorrectionPass *pass, bool ok, Error *error) {
    CorrectionFaults *faults = pass->raw.faults;
    const int64_t *dims = pass->raw.frames.layout.shape.dims;
    cl_uint counts[FAULT_KINDS] = {0};
    ok = ok && (!faults || buffer_read(pass->counters, counts, sizeof counts, error));
    if (ok && faults) {
        faults->seen += dims[0] * pass->raw.counted.count * dims[2];
        faults->not_finite += counts[0];
        faults->dead += counts[1];
        faults->starved += counts[2];
    }
    buffer_free(pass->air);
    buffer_free(pass->counters);
    return ok;
}

static bool correct(const Correction *correction, const Tensor *out, const RawSlab *raw,
                    bool stops_at_transmission, Error *error) {
    const int64_t *dims = raw->frames.layout.shape.dims;
    const Launch launch =
        launch_lines("prep/correct.cl", "correct", tensor_input_option(raw->frames.dtype),
                     dims[0] * dims[1], divide_up(dims[2], 8));
    CorrectionPass pass = {*correction, *raw, .stops_at_transmission = stops_at_transmission};
    const bool ok =
        correction_begin(&pass, error) &&
        LAUNCH(out->buffer->device, &launch, error, ARG_TENSOR(out), CORRECTION_ARGUMENTS(&pass));
    return correction_end(&pass, ok, error);
}

bool correction_apply(const Correction *correction, const Tensor *out, const RawSlab *raw,
                      bool stops_at_transmission, Error *error) {
    if (!correction->flat_weights) {
        return correct(correction, out, raw, stops_at_transmission, error);
    }
    Device *device = out->buffer->device;
    const int64_t *dims = raw->frames.layout.shape.dims;
    const Launch launch =
        launch_lines("prep/eigenflats.cl", "steady_beam", tensor_input_option(raw->frames.dtype),
                     dims[0] * dims[1], dims[2]);
    RawSlab steady = *raw;
    const bool ok =
        tensor_new(&steady.frames, device, DTYPE_FLOAT32, raw->frames.layout.shape, error) &&
        LAUNCH(device, &launch, error, ARG_BUFFER(steady.frames.buffer), ARG_INT2(dims[2], dims[1]),
               ARG_TENSOR(&raw->frames), ARG_TENSOR(&raw->fields),
               ARG_INT(raw->fields.layout.shape.dims[0] - 2), ARG_BUFFER(correction->flat_weights),
               ARG_INT(MOST_EIGENFLATS), ARG_INT2(raw->views.start, raw->views.step)) &&
        correct(correction, out, &steady, stops_at_transmission, error);
    buffer_free(steady.frames.buffer);
    return ok;
}
