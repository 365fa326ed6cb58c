#include "lib/band/focus.h"

#include "lib/band/sharpness.h"

#include <stdlib.h>

#define MOST_SWEEPS 5
#define FADING_ROWS 2 // mirrors trust_at in kernels/band/matching.cl
// A wave's height is its root mean square, in pixels.
#define PROBE 1.5   // over the harmonic: the height by which a wave is tried
#define FARTHEST 2  // probes in one step
#define SETTLED 0.1 // of a sweep's steps together
// Chance changes the blur by about this over the slices' radius, from one probe to the next. The
// slices may all be alike, so more of them do not lessen it.
#define CHANCE 0.33
// With a larger doubt the slices have no edges to speak of, and the search wanders.
#define MOST_DOUBT 0.7

// The even ones are of the rows. The matching finds the higher ones.
static const int HARMONICS[] = {2, 3, 4, 5, 7};
#define WAVES (2 * (int)COUNT_OF(HARMONICS)) // a cosine and a sine of each

static int axis_of(int wave) {
    return HARMONICS[wave / 2] % 2;
}

static double wave_at(const FrameSample *frames, int wave, int64_t view) {
    const int harmonic = HARMONICS[wave / 2];
    return M_SQRT2 * (wave % 2 ? sin : cos)(harmonic * frames->angles[view]);
}

static void add_wave(const FrameSample *frames, int wave, double height, double *shifts) {
    for (int64_t view = 0; view < frames->views; view++) {
        shifts[2 * view + axis_of(wave)] += height * wave_at(frames, wave, view);
    }
}

// The drift in a helix need not repeat with each turn, and laminography's slices are never sharp.
static bool can_be_focused(const Band *band) {
    return band->frames.orbit.lean == 0 && band->frames.orbit.rise == 0;
}

typedef struct {
    double step, doubt;
} Trial;

// Lays a parabola through the blur with less of a wave, as it is, and with more.
static bool try_wave(Sharpness *sharpness, int wave, double blur, double *shifts, Trial *trial,
                     Error *error) {
    const FrameSample *frames = &sharpness->moves.band->frames;
    const int harmonic = HARMONICS[wave / 2];
    const double probe = PROBE / harmonic;
    double sides[2] = {0};
    bool ok = true;
    for (int side = 0; ok && side < 2; side++) {
        add_wave(frames, wave, side ? probe : -probe, shifts);
        ok = sharpness_measure(sharpness, shifts, &sides[side], error);
        add_wave(frames, wave, side ? -probe : probe, shifts);
    }
    const double fall = (sides[0] - sides[1]) / 2;
    const double chance = CHANCE / band_reach(sharpness->moves.band);
    const double bend = fmax(sides[0] + sides[1] - 2 * blur, chance / 10);
    *trial = (Trial){probe * fmin(fmax(fall / bend, -FARTHEST), FARTHEST), probe * chance / bend};
    return ok;
}

// Views that have moved along the axis miss the outer slices. Those would get sharper or less so as
// a wave takes more views from them.
static int64_t rows_missed(const FrameSample *frames, const double *shifts) {
    double squares = 0;
    for (int64_t view = 0; view < frames->views; view++) {
        squares += pow(shifts[2 * view], 2) / (double)frames->views;
    }
    return llround(FADING_ROWS + 2 * sqrt(squares));
}

static bool sharpen(Device *device, const Band *band, Matching *found, const Monitor *monitor,
                    double doubts[2], Error *error) {
    const FrameSample *frames = &band->frames;
    Sharpness sharpness;
    bool ok = sharpness_open(&sharpness, device, band, found->tilt, monitor, error);
    const int64_t slices = sharpness.moves.projector.volume.dims[0];
    const int64_t missed = rows_missed(frames, found->shifts);
    const bool moves_rows = found->spec.moves_rows && band->is_truncated && can_be_focused(band) &&
                            frames->rows - 2 * missed >= FEWEST_MOVING_ROWS;
    sharpness.margin = clamp64((slices - frames->rows) / 2 + missed, 0, (slices - 1) / 2);
    double stride = INFINITY;
    for (int sweep = 0; ok && sweep < MOST_SWEEPS && stride > SETTLED; sweep++) {
        Trial trials[WAVES] = {0};
        double blur = 0;
        ok = sharpness_measure(&sharpness, found->shifts, &blur, error);
        for (int wave = 0; ok && wave < WAVES; wave++) {
            ok = ((axis_of(wave) == 0 && !moves_rows) ||
                  try_wave(&sharpness, wave, blur, found->shifts, &trials[wave], error)) &&
                 monitor_step(monitor, (sweep + (wave + 1.0) / WAVES) / MOST_SWEEPS, error);
        }
        stride = doubts[0] = doubts[1] = 0;
        for (int wave = 0; wave < WAVES; wave++) {
            const Trial *trial = &trials[wave];
            add_wave(frames, wave, trial->step, found->shifts);
            stride = hypot(stride, trial->step);
            // The last step counts too, in case the search has not come to rest.
            doubts[axis_of(wave)] = hypot(doubts[axis_of(wave)], hypot(trial->doubt, trial->step));
        }
    }
    doubts[0] = moves_rows ? doubts[0] : INFINITY;
    sharpness_close(&sharpness);
    return ok;
}

bool band_focus(Device *device, const Band *band, Matching *found, const Monitor *monitor,
                double doubts[2], Error *error) {
    const int64_t views = band->frames.views;
    Matching sharp;
    double own[2] = {0};
    const bool ok = matching_copy_as_start(&sharp, found, views, error) &&
                    sharpen(device, band, &sharp, monitor, own, error);
    for (int axis = 0; ok && axis < 2; axis++) {
        double squares = 0;
        for (int64_t i = axis; i < 2 * views; i += 2) {
            squares += pow(sharp.shifts[i] - found->shifts[i], 2) / (double)views;
        }
        if (own[axis] < fmin(sqrt(squares), MOST_DOUBT)) { // The slices contradict the matching.
            doubts[axis] = fmax(doubts[axis], sqrt(squares));
        }
        if (own[axis] < doubts[axis] && can_be_focused(band)) {
            doubts[axis] = own[axis];
            for (int64_t i = axis; i < 2 * views; i += 2) {
                found->shifts[i] = sharp.shifts[i];
            }
        }
    }
    free(sharp.shifts);
    return ok;
}

void remove_harmonics(const FrameSample *frames, double *shifts, double lost[2]) {
    lost[0] = lost[1] = 0;
    for (int wave = 0; wave < WAVES; wave++) {
        const int axis = axis_of(wave);
        double product = 0;
        double squares = 0;
        for (int64_t view = 0; view < frames->views; view++) {
            product += shifts[2 * view + axis] * wave_at(frames, wave, view);
            squares += pow(wave_at(frames, wave, view), 2);
        }
        if (squares > 0) {
            add_wave(frames, wave, -product / squares, shifts);
            lost[axis] = hypot(lost[axis], product / sqrt(squares * (double)frames->views));
        }
    }
}
