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
    Moves moves;
    Buffer *roots;
    double tilt;
    double *shifts;   // the sharpest so far
    double variation; // of their slices
} Focus;

// The total variation is divided by the gradient's norm. Otherwise a blur would lower it too.
static bool measure_variation(Focus *self, double *variation, Error *error) {
    Moves *moves = &self->moves;
    Linop *weighted = &moves->projector.weighted;
    const FrameSample *frames = &moves->band->frames;
    const int64_t *dims = moves->projector.volume.dims;
    const double reach =
        fmax(frames->orbit.center, (double)frames->width - 1 - frames->orbit.center);
    const Launch launch =
        launch_lines("band/sharpness.cl", "root_of_steepness", NULL, dims[0] * dims[1], dims[2]);
    const Runs all = {1, weighted->domain.per_slice};
    double squares = 0;
    const bool ok = moves_linearise(moves, self->shifts, self->tilt, error) &&
                    weighted->adjoint(weighted, moves->unknowns, moves->data, error) &&
                    LAUNCH(moves->workspace.device, &launch, error, ARG_BUFFER(self->roots),
                           ARG_BUFFER(moves->unknowns), ARG_INT(dims[2]), ARG_FLOAT(reach)) &&
                    runs_dot(self->roots, self->roots, all, variation, error) &&
                    runs_multiply(self->roots, self->roots, self->roots, all, error) &&
                    runs_dot(self->roots, self->roots, all, &squares, error);
    *variation = squares > 0 ? *variation / sqrt(squares) : 0;
    return ok;
}

static double wave_at(int wave, int64_t view, int64_t views) {
    return M_SQRT2 * cos(M_PI * wave * ((double)view + 0.5) / (double)views);
}

static void add_wave(Focus *self, int wave, double height) {
    for (int64_t view = 0; view < self->moves.views.count; view++) {
        self->shifts[2 * view + 1] += height * wave_at(wave, view, self->moves.views.count);
    }
}

// Takes as much of a wave out of the shifts as sharpens the slices.
static bool lessen_wave(Focus *self, int wave, const double *drift, Error *error) {
    const int64_t views = self->moves.views.count;
    double height = 0;
    for (int64_t view = 0; view < views; view++) {
        height += drift[2 * view + 1] * wave_at(wave, view, views) / (double)views;
    }
    for (int part = 0; part < PARTS && fabs(height) > FAINTEST_WAVE; part++) {
        double variation = 0;
        add_wave(self, wave, -height / PARTS);
        if (!measure_variation(self, &variation, error)) {
            return false;
        }
        if (variation >= self->variation) {
            add_wave(self, wave, height / PARTS);
            break;
        }
        self->variation = variation;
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

bool remove_false_drift(Device *device, const Band *band, Matching *found, const double *start,
                        const Monitor *monitor, double *columns, Error *error) {
    const FrameSample *frames = &band->frames;
    Focus self = {.tilt = found->tilt, allocate(4 * frames->views, sizeof(double), error)};
    if (!self.shifts) {
        return false;
    }
    double *drift = self.shifts + 2 * frames->views;
    memcpy(self.shifts, found->shifts, 2 * (size_t)frames->views * sizeof *self.shifts);
    subtract(frames, drift, found->shifts, start);
    bool ok =
        moves_open(&self.moves, device, band, (MovesSpec){0}, monitor, error) &&
        (self.roots = space_take(&self.moves.workspace, self.moves.projector.weighted.domain, 1)) &&
        measure_variation(&self, &self.variation, error);
    const double variation = self.variation;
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
    if (self.variation < (1 - CLEAR_GAIN) * variation) {
        *columns = sqrt(squares);
        memcpy(found->shifts, self.shifts, 2 * (size_t)frames->views * sizeof *self.shifts);
    }
    moves_close(&self.moves);
    free(self.shifts);
    return ok;
}
