#include "lib/band/uncertainty.h"

#include "lib/band/focus.h"

#include <stdlib.h>

// The drifts by which the start is pushed, in pixels. They have the shapes that the volume absorbs
// best.
#define CLIMB 3.0 // of the rows, from the first view to the last
#define SWAY 1.0  // of the columns, to each side and three times in a turn

static double push_at(const FrameSample *frames, int64_t shift) {
    const int64_t view = shift / 2;
    return shift % 2 ? SWAY * cos(3 * frames->angles[view])
                     : CLIMB * (((double)view + 0.5) / (double)frames->views - 0.5);
}

bool matching_uncertainty(Device *device, const Band *band, const Matching *found,
                          const double pixel[2], const Monitor *monitor, double off[2],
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
    for (int64_t i = 0; ok && i < 2 * views; i++) {
        shifts[i] = (shifts[i] - found->shifts[i]) / pixel[i % 2];
    }
    if (band_needs_focus(band)) {
        remove_focused(frames, shifts);
    }
    for (int axis = 0; ok && axis < 2; axis++) {
        if (axis == 1 || frames->orbit.lean != 0) {
            remove_translation(frames, shifts + axis, axis == 0);
        }
        double mean = 0;
        double squares = 0;
        for (int64_t view = 0; view < views; view++) {
            mean += shifts[2 * view + axis] / (double)views;
            squares += pow(shifts[2 * view + axis], 2) / (double)views;
        }
        // The columns' mean is an error of the centre.
        off[axis] = sqrt(fabs(axis == 0 ? squares - mean * mean : squares));
    }
    free(shifts);
    return ok;
}
