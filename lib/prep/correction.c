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

bool add_frames(Buffer *sum, const Tensor *frames, double weight, Error *error) {
    const int64_t *dims = frames->layout.shape.dims;
    const Launch launch = launch_lines("correct.cl", "add_frames",
                                       tensor_input_option(frames->dtype), dims[1], dims[2]);
    return LAUNCH(sum->device, &launch, error, ARG_BUFFER(sum), ARG_TENSOR(frames),
                  ARG_INT(dims[0]), ARG_INT(dims[2]), ARG_FLOAT(weight));
}

bool correction_check_beam(const Correction *correction, int64_t rows, int64_t width,
                           Error *error) {
    Device *device = correction->flat->device;
    const Launch launch =
        launch_lines("correct.cl", "find_beam", tensor_input_option(DTYPE_FLOAT32), rows, width);
    cl_int found = 0;
    Buffer *flag = buffer_from(device, &found, sizeof found, error);
    bool ok = flag &&
              LAUNCH(device, &launch, error, ARG_BUFFER(flag), ARG_BUFFER(correction->flat),
                     ARG_BUFFER(correction->dark), ARG_INT(width)) &&
              buffer_read(flag, &found, sizeof found, error);
    buffer_free(flag);
    return ok && (found || FAIL_AT(error, ERROR_NO_SIGNAL, "flats",
                                   "The flats carry no signal: no pixel is brighter than in the "
                                   "darks. Was the beam off, or are flats and darks swapped?"));
}

int64_t correction_bytes(const Correction *correction, int64_t views, int64_t rows) {
    return correction->normalize_by_air ? views * rows * (int64_t)sizeof(float) : 0;
}

bool correction_apply(const Correction *correction, const Tensor *out, const Tensor *frames,
                      Range rows, CorrectionFaults *faults, Error *error) {
    Device *device = out->buffer->device;
    const int64_t *dims = frames->layout.shape.dims;
    const int64_t lines = dims[0] * dims[1];
    const char *options = tensor_input_option(frames->dtype);
    const Launch measure = launch_lines("correct.cl", "measure_air", options, 1, lines);
    const Launch correct =
        launch_lines("correct.cl", "correct", options, lines, divide_up(dims[2], 8));
    cl_uint counts[3] = {0};
    Buffer *counters = buffer_new(device, sizeof counts, error);
    Buffer *air = NULL;
    bool ok = counters && buffer_zero(counters, error);
    if (ok && correction->normalize_by_air) {
        air = buffer_new(device, correction_bytes(correction, dims[0], dims[1]), error);
        ok = air && LAUNCH(device, &measure, error, ARG_BUFFER(air), ARG_TENSOR(frames),
                           ARG_INT(lines), ARG_INT(dims[1]), ARG_INT(dims[2]),
                           ARG_BUFFER(correction->dark), ARG_INT2(rows.start, rows.step));
    }
    ok = ok &&
         LAUNCH(device, &correct, error, ARG_TENSOR(out), ARG_TENSOR(frames), ARG_INT(dims[1]),
                ARG_INT(dims[2]), ARG_BUFFER(correction->flat), ARG_BUFFER(correction->dark),
                ARG_INT2(rows.start, rows.step), ARG_BUFFER(air), ARG_INT(correction->minus_log),
                ARG_BUFFER(counters)) &&
         buffer_read(counters, counts, sizeof counts, error);
    faults->not_finite += counts[0];
    faults->dead += counts[1];
    faults->starved += counts[2];
    buffer_free(air);
    buffer_free(counters);
    return ok;
}
