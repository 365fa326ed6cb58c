#include "lib/band/uncertainty.h"

#include "lib/band/focus.h"

#include <stdlib.h>

// The drifts by which the start is pushed, in pixels. They have the shapes that the volume absorbs
// best.
#define CLIMB 3.0 // of the rows, from the first view to the last
#define SWAY 1.0  // to each side: twice in a turn for the rows, and three times for the columns
// The slow part of the error is up to so many times that of the difference, because the two
// searches share what misleads them.
#define WHOLE_GAIN 1.5
#define TRUNCATED_GAIN 2.0
#define HOPELESS 0.8 // With so much of a slow error, a matching will not be relied on.

static double push_at(const FrameSample *frames, int64_t shift) {
    const int64_t view = shift / 2;
    const double angle = frames->angles[view];
    return shift % 2 ? SWAY * cos(3 * angle)
                     : SWAY * cos(2 * angle) +
                           CLIMB * (((double)view + 0.5) / (double)frames->views - 0.5);
}

// The rows' mean only moves the sample, but the columns' is an error of the centre.
static Uncertainty measure_differences(const Band *band, double *differences) {
    const FrameSample *frames = &band->frames;
    const int64_t views = frames->views;
    remove_translation(frames, differences + 1, false);
    if (frames->orbit.lean != 0) {
        remove_translation(frames, differences, true);
    }
    double mean = 0;
    for (int64_t view = 0; view < views; view++) {
        mean += differences[2 * view] / (double)views;
    }
    for (int64_t view = 0; view < views; view++) {
        differences[2 * view] -= mean;
    }
    Uncertainty off = {0};
    remove_harmonics(frames, differences, off.slow);
    for (int axis = 0; axis < 2; axis++) {
        off.slow[axis] *= band->is_truncated ? TRUNCATED_GAIN : WHOLE_GAIN;
    }
    for (int64_t i = 0; i < 2 * views; i++) {
        off.rest[i % 2] = hypot(off.rest[i % 2], differences[i] / sqrt((double)views));
    }
    return off;
}

static bool search_again(Device *device, const Band *band, const Matching *found,
                         const double pixel[2], const Monitor *monitor, Uncertainty *off,
                         Error *error) {
    const FrameSample *frames = &band->frames;
    const int64_t views = frames->views;
    Matching again;
    if (!matching_copy_as_start(&again, found, views, error)) {
        return false;
    }
    double *shifts = again.shifts;
    again.spec.is_halved = true;
    // A search that rests too soon falls short. A push back the way it came would hide that.
    double trends[2] = {0};
    for (int64_t i = 0; i < 2 * views; i++) {
        trends[i % 2] += found->shifts[i] * push_at(frames, i);
    }
    for (int64_t i = 0; i < 2 * views; i++) {
        shifts[i] += (i % 2 || found->spec.moves_rows) * copysign(pixel[i % 2], trends[i % 2]) *
                     push_at(frames, i);
    }
    const bool ok = band_match(device, band, &again, monitor, error);
    for (int64_t i = 0; i < 2 * views; i++) {
        shifts[i] -= found->shifts[i];
    }
    *off = measure_differences(band, shifts);
    free(shifts);
    return ok;
}

bool matching_uncertainty(Device *device, const Band *band, const Matching *found,
                          const double pixel[2], const Monitor *monitor, Uncertainty *off,
                          Error *error) {
    const bool is_cut = band->is_truncated && band->frames.orbit.lean == 0;
    const double share = is_cut ? 0.5 : 1;
    const Monitor parts[] = {monitor_part(monitor, 0, share), monitor_part(monitor, share, 1)};
    if (!search_again(device, band, found, pixel, &parts[0], off, error)) {
        return false;
    }
    const bool sees = off->slow[1] < HOPELESS * pixel[1] ||
                      (found->spec.moves_rows && off->slow[0] < HOPELESS * pixel[0]);
    if (!is_cut || !sees) {
        return true;
    }
    // Both searches are led to the same false drift by what lies outside their volume.
    Band wider = *band;
    wider.is_wider = true;
    Uncertainty other = {0};
    const bool ok = search_again(device, &wider, found, pixel, &parts[1], &other, error);
    off->slow[0] = fmax(off->slow[0], other.slow[0]);
    off->slow[1] = fmax(off->slow[1], other.slow[1]);
    return ok;
}
