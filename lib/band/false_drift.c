#include "lib/band/false_drift.h"

#include "lib/band/sharpness.h"
#include "lib/base/system.h"

#include <stdlib.h>
#include <string.h>

#define WAVES 16           // cosines of the time, of which a drift is made
#define FAINTEST_WAVE 0.05 // columns
#define PARTS 2            // in which a wave is taken out
// Right shifts gained up to 0.006 in simulations, and those of hardened rods 0.02 to 0.04.
#define CLEAR_GAIN 0.015

typedef struct {
    Sharpness sharpness;
    int64_t views;
    double *shifts; // the sharpest so far
    double blur;    // of their slices
} Focus;

static double wave_at(int wave, int64_t view, int64_t views) {
    return M_SQRT2 * cos(M_PI * wave * ((double)view + 0.5) / (double)views);
}

static void add_wave(Focus *self, int wave, double height) {
    for (int64_t view = 0; view < self->views; view++) {
        self->shifts[2 * view + 1] += height * wave_at(wave, view, self->views);
    }
}

// Takes as much of a wave out of the shifts as sharpens the slices.
static bool lessen_wave(Focus *self, int wave, const double *drift, Error *error) {
    const int64_t views = self->views;
    double height = 0;
    for (int64_t view = 0; view < views; view++) {
        height += drift[2 * view + 1] * wave_at(wave, view, views) / (double)views;
    }
    for (int part = 0; part < PARTS && fabs(height) > FAINTEST_WAVE; part++) {
        double blur = 0;
        add_wave(self, wave, -height / PARTS);
        if (!sharpness_measure(&self->sharpness, self->shifts, &blur, error)) {
            return false;
        }
        if (blur >= self->blur) {
            add_wave(self, wave, height / PARTS);
            break;
        }
        self->blur = blur;
    }
    return true;
}

// Sets `change` to the difference of two lists of shifts, without what moves the whole sample.
static void subtract(const FrameSample *frames, double *change, const double *from,
                     const double *taken) {
    for (int64_t i = 0; i < 2 * frames->views; i++) {
        change[i] = from[i] - taken[i];
    }
    remove_translation(frames, change + 1, false);
}

bool remove_false_drift(Device *device, const Band *band, Matching *found, const Monitor *monitor,
                        double *columns, Error *error) {
    const FrameSample *frames = &band->frames;
    Focus self = {.views = frames->views, allocate(4 * frames->views, sizeof(double), error)};
    if (!self.shifts) {
        return false;
    }
    double *drift = self.shifts + 2 * frames->views;
    memcpy(self.shifts, found->shifts, 2 * (size_t)frames->views * sizeof *self.shifts);
    subtract(frames, drift, found->shifts, found->start);
    bool ok = sharpness_open(&self.sharpness, device, band, found->tilt, monitor, error) &&
              sharpness_measure(&self.sharpness, self.shifts, &self.blur, error);
    const double blur = self.blur;
    for (int wave = 1; ok && wave <= WAVES; wave++) {
        ok = lessen_wave(&self, wave, drift, error) &&
             monitor_step(monitor, (double)wave / WAVES, error);
    }
    subtract(frames, drift, found->shifts, self.shifts);
    double squares = 0;
    for (int64_t view = 0; view < frames->views; view++) {
        squares += pow(drift[2 * view + 1], 2) / (double)frames->views;
    }
    *columns = 0;
    if (self.blur < blur - CLEAR_GAIN) {
        *columns = sqrt(squares);
        memcpy(found->shifts, self.shifts, 2 * (size_t)frames->views * sizeof *self.shifts);
    }
    sharpness_close(&self.sharpness);
    free(self.shifts);
    return ok;
}
