#include "lib/prep/fields.h"

#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define STRAY_DARK 0.05 // of the beam
#define STRAY_FLAT 1.5  // times brighter or dimmer than its series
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
    const Launch launch = launch_lines("prep/fields.cl", "measure_lines",
                                       tensor_input_option(frames->dtype), 1, lines);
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
    const Launch launch = launch_lines("prep/fields.cl", "average_frames",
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
        launch_lines("prep/fields.cl", "find_beam", tensor_input_option(any), dims[1], dims[2]);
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
           (!fields->eigenflats || eigenflats_mix(fields->eigenflats, out, flats, error)) &&
           add_levels(&fields->flats, flats, error) && add_levels(&fields->darks, darks, error) &&
           (slot == 0 || fields->has_beam || find_beam(fields, out, flats->dtype, error));
}

// The quantile `share` of the frames' levels that are above `floor`; `floor` if there are none.
static double level_at(const FieldStack *stack, Range frames, double share, double floor) {
    const double *levels = stack->levels + frames.start;
    int64_t count = 0;
    for (int64_t i = 0; i < frames.count; i++) {
        count += levels[i] > floor;
    }
    double found = INFINITY;
    for (int64_t i = 0; i < frames.count; i++) {
        int64_t not_above = 0;
        for (int64_t j = 0; levels[i] > floor && levels[i] < found && j < frames.count; j++) {
            not_above += levels[j] > floor && levels[j] <= levels[i];
        }
        found = (double)not_above > share * (double)count ? levels[i] : found;
    }
    return count > 0 ? found : floor;
}

// A slow shutter can make many darks bright and many flats dark, but few frames are blank or
// saturated. The quantiles here are chosen for that.
StrayFrames fields_screen(Fields *fields) {
    FieldStack *flats = &fields->flats;
    FieldStack *darks = &fields->darks;
    const Range all_flats = range_of(0, flats->count);
    const double dark =
        darks->count > 0 ? level_at(darks, range_of(0, darks->count), 0.25, -INFINITY) : 0;
    const double lit =
        dark + fmax(0.3 * fabs(dark), 0.01 * (level_at(flats, all_flats, 0.999, -INFINITY) - dark));
    const double beam = level_at(flats, all_flats, 0.5, lit) - dark;
    StrayFrames strays = {0};
    if (level_at(flats, all_flats, 0.5, lit) <= lit) {
        return strays;
    }
    for (int64_t i = 0; i < darks->count; i++) {
        darks->used[i] = fabs(darks->levels[i] - dark) <= STRAY_DARK * beam;
        strays.darks[darks->levels[i] > dark] += !darks->used[i];
    }
    for (Range series = {0}; (series = series_after(fields, series)).count > 0;) {
        const double usual = level_at(flats, series, 0.5, lit) - dark;
        for (int64_t i = series.start; i < series.start + series.count; i++) {
            const double own = flats->levels[i] - dark;
            flats->used[i] =
                own >= fmax(DIM_IN_SCAN * beam, usual / STRAY_FLAT) && own <= usual * STRAY_FLAT;
            strays.flats[own > usual] += !flats->used[i];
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
