#include "lib/prep/fields.h"

#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define BRIGHT_DARK 0.05 // of the beam, above the darkest dark
#define DIM_IN_SERIES 0.5
#define DIM_IN_SCAN 0.1 // lower, since a beam may decay between series

// The frames from `first` on that were taken together.
static Range series_from(const Fields *fields, int64_t first) {
    int64_t end = first;
    while (end < fields->flats.count && fields->times[end] == fields->times[first]) {
        end++;
    }
    return range_of(first, end - first);
}

// The next series with a frame in use; empty after the last.
static Range series_after(const Fields *fields, Range series) {
    int64_t first = series.start + series.count;
    while (first < fields->flats.count && !fields->flats.used[first]) {
        first++;
    }
    return fields->times ? series_from(fields, first) : range_of(0, 0);
}

int64_t fields_series_count(const Fields *fields) {
    int64_t count = 0;
    for (Range series = {0}; (series = series_after(fields, series)).count > 0;) {
        count++;
    }
    return count;
}

static bool add_levels(FieldStack *stack, const Tensor *frames, Error *error) {
    if (stack->count == 0) {
        return true;
    }
    Device *device = frames->buffer->device;
    const int64_t *dims = frames->layout.shape.dims;
    const int64_t lines = dims[0] * dims[1];
    const Launch launch =
        launch_lines("fields.cl", "measure_lines", tensor_input_option(frames->dtype), 1, lines);
    float *levels = allocate(lines, sizeof *levels, error);
    Buffer *buffer = levels ? buffer_new(device, lines * (int64_t)sizeof *levels, error) : NULL;
    const bool ok = buffer &&
                    LAUNCH(device, &launch, error, ARG_BUFFER(buffer), ARG_TENSOR(frames),
                           ARG_INT(lines), ARG_INT(dims[1]), ARG_INT(dims[2])) &&
                    buffer_read(buffer, levels, lines * (int64_t)sizeof *levels, error);
    for (int64_t line = 0; ok && line < lines; line++) {
        stack->levels[line / dims[1]] += levels[line];
    }
    buffer_free(buffer);
    free(levels);
    return ok;
}

static bool average(const Fields *fields, const Tensor *out, int64_t slot, const Tensor *frames,
                    Range span, Error *error) {
    Device *device = out->buffer->device;
    const FieldStack *stack = slot > 0 ? &fields->flats : &fields->darks;
    const int64_t *dims = out->layout.shape.dims;
    const Launch launch = launch_lines("fields.cl", "average_frames",
                                       tensor_input_option(frames->dtype), dims[1], dims[2]);
    Buffer *used = stack->count > 0 ? buffer_from(device, stack->used, stack->count, error) : NULL;
    const bool ok =
        (used || stack->count == 0) &&
        LAUNCH(device, &launch, error, ARG_TENSOR(out), ARG_INT(slot), ARG_TENSOR(frames),
               ARG_BUFFER(used), ARG_INT2(span.start, span.start + span.count), ARG_INT(dims[2]),
               ARG_INT(dims[0] > 1), ARG_FLOAT(fields->zingers));
    buffer_free(used);
    return ok;
}

static bool find_beam(Fields *fields, const Tensor *out, DType any, Error *error) {
    Device *device = out->buffer->device;
    const int64_t *dims = out->layout.shape.dims;
    const Launch launch =
        launch_lines("fields.cl", "find_beam", tensor_input_option(any), dims[1], dims[2]);
    cl_int found = 0;
    Buffer *flag = buffer_from(device, &found, sizeof found, error);
    const bool ok =
        flag &&
        LAUNCH(device, &launch, error, ARG_BUFFER(flag), ARG_TENSOR(out), ARG_INT(dims[2])) &&
        buffer_read(flag, &found, sizeof found, error);
    buffer_free(flag);
    fields->has_beam = found;
    return ok;
}

bool fields_average(Fields *fields, const Tensor *out, const Tensor *flats, const Tensor *darks,
                    Error *error) {
    int64_t slot = 0;
    for (Range series = {0}; (series = series_after(fields, series)).count > 0;) {
        if (!average(fields, out, ++slot, flats, series, error)) {
            return false;
        }
    }
    return average(fields, out, 0, fields->darks.count > 0 ? darks : flats,
                   range_of(0, fields->darks.count), error) &&
           add_levels(&fields->flats, flats, error) && add_levels(&fields->darks, darks, error) &&
           (slot == 0 || fields->has_beam || find_beam(fields, out, flats->dtype, error));
}

// The level that a quarter of the frames exceed, so that neither end of the stack decides.
static double usual_level(const FieldStack *stack, Range frames) {
    const double *levels = stack->levels + frames.start;
    double usual = -INFINITY;
    for (int64_t i = 0; i < frames.count; i++) {
        int64_t as_bright = 0;
        for (int64_t j = 0; levels[i] > usual && j < frames.count; j++) {
            as_bright += levels[j] >= levels[i];
        }
        usual = 4 * as_bright > frames.count ? levels[i] : usual;
    }
    return usual;
}

StrayFrames fields_screen(Fields *fields) {
    FieldStack *flats = &fields->flats;
    FieldStack *darks = &fields->darks;
    double dark = darks->count > 0 ? INFINITY : 0;
    for (int64_t i = 0; i < darks->count; i++) {
        dark = fmin(dark, darks->levels[i]);
    }
    const double beam = usual_level(flats, range_of(0, flats->count)) - dark;
    StrayFrames strays = {0};
    for (int64_t i = 0; beam > 0 && i < darks->count; i++) {
        darks->used[i] = darks->levels[i] - dark <= BRIGHT_DARK * beam;
        strays.bright_darks += !darks->used[i];
    }
    for (Range series = {0}; beam > 0 && (series = series_after(fields, series)).count > 0;) {
        const double least =
            fmax(DIM_IN_SCAN * beam, DIM_IN_SERIES * (usual_level(flats, series) - dark));
        for (int64_t i = series.start; i < series.start + series.count; i++) {
            flats->used[i] = flats->levels[i] - dark >= least;
            strays.dim_flats += !flats->used[i];
        }
    }
    return strays;
}

void fields_place_views(const Fields *fields, const double *times, double *places, int64_t count) {
    Range series = series_after(fields, range_of(0, 0));
    for (int64_t view = 0; view < count; view++) {
        places[view] = 0;
    }
    for (Range next; (next = series_after(fields, series)).count > 0; series = next) {
        const double from = fields->times[series.start];
        const double to = fields->times[next.start];
        for (int64_t view = 0; view < count; view++) {
            places[view] += fmin(fmax((times[view] - from) / (to - from), 0), 1);
        }
    }
}
