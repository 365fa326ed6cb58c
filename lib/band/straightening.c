#include "lib/band/straightening.h"

#include "lib/band/hardening.h"
#include "lib/base/system.h"

#include <stdlib.h>
#include <string.h>

// A rough fit is enough. With more rows in a parallel beam, what they have in common would count as
// a wavering flux, and rods would show no hardening.
#define PARALLEL_ROWS (FEWEST_COMPARED_ROWS - 1)
#define CONE_ROWS 32
#define MOST_COLUMNS 256

// The rows nearest the middle ray, moved back. A helix needs all rows.
static bool move_back(const FrameSample *frames, const Matching *found, FrameSample *moved,
                      Error *error) {
    const Orbit *orbit = &frames->orbit;
    *moved = *frames;
    const int64_t most = orbit->spread != 0 ? CONE_ROWS : PARALLEL_ROWS;
    moved->rows = orbit->rise != 0 ? frames->rows : min64(frames->rows, most);
    const double middle = orbit->spread != 0 ? orbit->center_row : (double)(frames->rows - 1) / 2;
    const int64_t first =
        clamp64(llround(middle - (double)(moved->rows - 1) / 2), 0, frames->rows - moved->rows);
    moved->orbit.center_row -= (double)first;
    moved->values = allocate(moved->views * moved->rows * moved->width, sizeof(float), error);
    for (int64_t line = 0; moved->values && line < moved->views * moved->rows; line++) {
        const int64_t view = line / moved->rows;
        const double row = (double)(first + line % moved->rows);
        for (int64_t x = 0; x < moved->width; x++) {
            moved->values[line * moved->width + x] =
                (float)matching_pixel_at(found, frames, view, row, (double)x);
        }
    }
    return moved->values != NULL;
}

static bool fit_hardening(Device *device, const Band *band, bool is_whole, const Matching *found,
                          HardeningFit *fit, const Monitor *monitor, Error *error) {
    Band aligned = *band;
    bool ok = move_back(&band->frames, found, &aligned.frames, error);
    while (ok && aligned.frames.width > MOST_COLUMNS) {
        const FrameSample finer = aligned.frames;
        ok = sample_halve(&finer, finer.rows >= CONE_ROWS, true, &aligned.frames, error);
        free(finer.values);
    }
    ok = ok && hardening_fit(device, &aligned, is_whole, fit, monitor, error);
    free(aligned.frames.values);
    return ok;
}

// A sample's own profile can pass for cupping. Its correction then makes the views agree less.
static bool try_correction(Device *device, Band *band, const double *coefficients, Matching *found,
                           const Monitor *monitor, Error *error) {
    const FrameSample *frames = &band->frames;
    const int64_t count = frames->views * frames->rows * frames->width;
    Band straight = *band;
    Matching again = {0};
    float *values = straight.frames.values = allocate(count, sizeof *values, error);
    for (int64_t i = 0; values && i < count; i++) {
        const double p = frames->values[i];
        values[i] = (float)(p * (1 + p * (coefficients[1] + p * coefficients[2])));
    }
    const bool ok = values && matching_copy_as_start(&again, found, frames->views, error) &&
                    band_match(device, &straight, &again, monitor, error);
    if (ok && again.misfit < found->misfit) {
        memcpy(frames->values, values, (size_t)count * sizeof *values);
        matching_adopt(found, &again, frames->views);
    }
    free(again.shifts);
    free(values);
    return ok;
}

bool match_straightened(Device *device, Band *band, bool is_whole, Matching *found,
                        const Monitor *monitor, Error *error) {
    // Truncation and laminography bend the slices as hardening does.
    if (band->is_truncated || band->frames.orbit.lean != 0) {
        return true;
    }
    const Monitor parts[] = {monitor_part(monitor, 0, 0.2), monitor_part(monitor, 0.2, 1)};
    HardeningFit fit;
    if (!fit_hardening(device, band, is_whole, found, &fit, &parts[0], error)) {
        return false;
    }
    return (fit.coefficients[1] == 0 && fit.coefficients[2] == 0) ||
           try_correction(device, band, fit.coefficients, found, &parts[1], error);
}
