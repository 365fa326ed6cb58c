// The centre to a fraction of a column. Two views that are not quite opposite differ by the
// sample's own motion, which would pass for a shift; several views on each side tell them apart.
//
// At each frequency w along the detector, a sample of radius R makes two views an angle d apart
// correlate by 2 J1(z) / z, with z = 2 R w sin(d / 2). With white noise added, that is a Gaussian
// model of the views round a seam, and the centre is the one that makes them most likely. It holds
// for any spacing of the angles.

#include "lib/prep/center.h"

#include "lib/base/host_fft.h"
#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/prep/center_valley.h"
#include "lib/prep/center_window.h"

#include <math.h>
#include <stdlib.h>

#define MOST_IN_A_SEAM 12
#define MODEL_ERROR 1e-5 // of the signal's power; keeps the covariance invertible without noise
// After center_clean's median of three, white noise has about so much more power at low frequencies
// than in their upper half, where it can be measured.
#define NOISE_TILT 9
// A detector of fewer columns gets a lower degree, since it has little detail to go by instead.
#define LEAST_DRIFTING_WIDTH 512
#define DRIFT_DEGREE 4 // of a drift in the beam, across the whole detector
#define MOST_WALKS 8

typedef double Factor[MOST_IN_A_SEAM][MOST_IN_A_SEAM];

typedef struct {
    const SeamProfiles *profiles;
    CenterWindow *window;
    int64_t frequencies; // those from 1 to under this are used
    HostFft fft;
    double complex *spectra; // (view, row, frequency)
    double *power;           // by frequency, then room to sort
    double *greatest;        // by frequency: no pattern of views has more variance than this
    double expected;         // surprise, if the model holds
    Factor *factors;         // Cholesky factors of the covariance, (seam, frequency)
} Model;

// The surprises within `margin` half columns of `start`, each worked out once.
typedef struct {
    const Model *model;
    int64_t start, margin;
    double *surprises; // (half column, frequency), with one half column more at each end
} Walk;

static double complex *spectrum(const Model *model, int64_t view, int64_t row) {
    return model->spectra + (view * model->profiles->rows + row) * model->fft.length;
}

// The views about the centre doubled / 2, the far side mirrored.
static void transform_views(const Model *model, int64_t doubled) {
    const SeamProfiles *profiles = model->profiles;
    center_window_place(model->window, doubled);
    for (int view = 0; view < seams_view_count(profiles->seams); view++) {
        const bool mirrored = view / profiles->seams->side % 2;
        for (int64_t row = 0; row < profiles->rows; row++) {
            const float *line = profiles->values + (view * profiles->rows + row) * profiles->width;
            center_window_take(model->window, line, mirrored, spectrum(model, view, row));
            host_fft(&model->fft, spectrum(model, view, row));
        }
    }
}

// Returns the power of the noise, from the median over the upper half of the frequencies.
static double measure_power(const Model *model) {
    const int64_t lines = seams_view_count(model->profiles->seams) * model->profiles->rows;
    const int64_t half = model->fft.length / 2;
    for (int64_t line = 0; line < lines; line++) {
        for (int64_t k = 0; k < half; k++) {
            double complex value = model->spectra[line * model->fft.length + k];
            model->power[k] += creal(value * conj(value)) / (double)lines;
        }
    }
    double *upper = model->power + half;
    for (int64_t k = 0; k < half / 2; k++) {
        upper[k] = model->power[half / 2 + k];
    }
    qsort(upper, (size_t)half / 2, sizeof *upper, compare_doubles);
    return NOISE_TILT * upper[half / 4] + 1e-30;
}

static void factor_covariance(Factor factor, const double *offsets, int count, double phase_reach,
                              double signal, double noise) {
    for (int i = 0; i < count; i++) {
        for (int j = 0; j <= i; j++) {
            double z = 2 * phase_reach * fabs(sin((offsets[i] - offsets[j]) / 2));
            double rest = signal * (z > 1e-6 ? 2 * j1(z) / z : 1) + (i == j ? noise : 0);
            for (int k = 0; k < j; k++) {
                rest -= factor[i][k] * factor[j][k];
            }
            factor[i][j] = i == j ? sqrt(rest) : rest / factor[j][j];
        }
    }
}

static void fit_model(Model *model, int64_t doubled, double radius) {
    const Seams *seams = model->profiles->seams;
    transform_views(model, doubled);
    const double noise = measure_power(model);
    for (int64_t k = 1; k < model->frequencies; k++) {
        double signal = 0; // the most nearby, since a spectrum has dips that say nothing
        for (int64_t j = max64(k - 2, 1); j <= min64(k + 2, model->fft.length / 2 - 1); j++) {
            signal = fmax(signal, model->power[j] - noise);
        }
        model->greatest[k] = noise + 2 * seams->side * signal;
        model->expected += (double)(seams_view_count(seams) * model->profiles->rows) *
                           (1 - (noise + signal) / model->greatest[k]);
        for (int64_t seam = 0; seam < seams->count; seam++) {
            factor_covariance(model->factors[seam * model->frequencies + k],
                              seams->offsets + 2 * seam * seams->side, 2 * seams->side,
                              radius * 2 * M_PI * (double)k / (double)model->fft.length, signal,
                              noise + MODEL_ERROR * signal);
        }
    }
}

// Less what the views would have if they all agreed, which changes as the sample slides into the
// taper and says nothing of the centre.
static double whitened_energy(const Model *model, int64_t seam, int64_t row, int64_t k) {
    const int count = 2 * model->profiles->seams->side;
    Factor *factor = &model->factors[seam * model->frequencies + k];
    double complex white[MOST_IN_A_SEAM];
    double energy = 0;
    for (int i = 0; i < count; i++) {
        white[i] = spectrum(model, seam * count + i, row)[k];
        energy -= creal(white[i] * conj(white[i])) / model->greatest[k];
        for (int j = 0; j < i; j++) {
            white[i] -= (*factor)[i][j] * white[j];
        }
        white[i] /= (*factor)[i][i];
        energy += creal(white[i] * conj(white[i]));
    }
    return energy;
}

// By frequency, with their sum in place of frequency 0.
static const double *surprises_at(const Walk *walk, int64_t doubled) {
    const Model *model = walk->model;
    double *parts =
        walk->surprises + (doubled - walk->start + walk->margin + 1) * model->frequencies;
    if (parts[0] != 0) {
        return parts;
    }
    transform_views(model, doubled);
    for (int64_t seam = 0; seam < model->profiles->seams->count; seam++) {
        for (int64_t row = 0; row < model->profiles->rows; row++) {
            for (int64_t k = 1; k < model->frequencies; k++) {
                const double energy = whitened_energy(model, seam, row, k);
                parts[k] += energy;
                parts[0] += energy;
            }
        }
    }
    return parts;
}

static Refinement measure_valley(const Walk *walk, int64_t least) {
    const Model *model = walk->model;
    for (int64_t offset = -VALLEY_REACH; offset <= VALLEY_REACH; offset++) {
        surprises_at(walk, least + offset);
    }
    Refinement found =
        valley_measure(&(Valley){surprises_at(walk, least), model->frequencies, model->fft.length,
                                 model->window->reach, model->expected});
    found.center += (double)least / 2;
    return found;
}

// Walks downhill in halving steps. The error is infinite if the walk ends at the margin.
static Refinement descend(const Walk *walk) {
    int64_t best = walk->start;
    for (int64_t step = max64(power_of_two_above(walk->margin / 4), VALLEY_REACH);;) {
        const bool has_room = llabs(best - walk->start) + step <= walk->margin;
        const double here = *surprises_at(walk, best);
        const double left = has_room ? *surprises_at(walk, best - step) : here;
        const double right = has_room ? *surprises_at(walk, best + step) : here;
        if (fmin(left, right) < here) {
            best += left < right ? -step : step;
        } else if (step > 1) {
            step /= 2;
        } else {
            return has_room ? measure_valley(walk, best)
                            : (Refinement){(double)best / 2, .standard_error = INFINITY};
        }
    }
}

// In half columns, from the centre to the nearer edge.
static int64_t room_at(const SeamProfiles *profiles, int64_t doubled) {
    return min64(doubled, 2 * (profiles->width - 1) - doubled);
}

// `degree` is that of a drift across the whole detector; a narrow overlap sees less of it, but
// always a slope.
static bool refine_near(const SeamProfiles *profiles, int64_t doubled, int degree,
                        Refinement *refinement, Error *error) {
    const Seams *seams = profiles->seams;
    const int64_t room = room_at(profiles, doubled);
    const double radius = (double)(2 * profiles->width - room) / 2;
    // Over the gap a point at the rim moves by radius * gap, and so may the first estimate.
    const int64_t margin = min64(4 + (int64_t)(radius * seams->gap), room / 4);
    *refinement = (Refinement){(double)doubled / 2, .standard_error = INFINITY};
    if (room < 8) {
        return true;
    }
    const double share = (double)room / (double)max64(profiles->width, LEAST_DRIFTING_WIDTH);
    const int64_t length = power_of_two_above(room - margin + 2);
    CenterWindow window = {room - margin, length,
                           .degree = degree > 0 ? (int)max64(lround(degree * share), 1) : 0};
    Model model = {profiles, .window = &window};
    // Higher frequencies no longer correlate across the gap.
    model.frequencies = max64((int64_t)((double)length / fmax(2, 1.5 * radius * seams->gap)), 3);
    model.spectra =
        allocate(seams_view_count(seams) * profiles->rows * length, sizeof *model.spectra, error);
    model.power = allocate(length + model.frequencies, sizeof *model.power, error);
    model.factors = allocate(seams->count * model.frequencies, sizeof *model.factors, error);
    const Walk walk = {&model, doubled, margin,
                       allocate((2 * margin + 3) * model.frequencies, sizeof(double), error)};
    bool ok = model.spectra && model.power && model.factors && walk.surprises &&
              center_window_open(&window, error) && host_fft_plan(&model.fft, length, error);
    if (ok) {
        model.greatest = model.power + length;
        fit_model(&model, doubled, radius);
        *refinement = descend(&walk);
    }
    host_fft_release(&model.fft);
    center_window_close(&window);
    free(walk.surprises);
    free(model.factors);
    free(model.power);
    free(model.spectra);
    return ok;
}

// A walk that ends at its margin goes on from there. One that never settles counts for nothing.
static bool refine_from(const SeamProfiles *profiles, int64_t doubled, int degree,
                        Refinement *refinement, Error *error) {
    const Refinement unsettled = {(double)doubled / 2, .standard_error = INFINITY};
    *refinement = unsettled;
    for (int walk = 0; walk < MOST_WALKS && !isfinite(refinement->standard_error); walk++) {
        if (!refine_near(profiles, llround(2 * refinement->center), degree, refinement, error)) {
            return false;
        }
    }
    *refinement = isfinite(refinement->standard_error) ? *refinement : unsettled;
    return true;
}

// The drifts take much of what a narrow overlap has to match, so they are left in if that shows
// them to be slight. They also take all that a sample without features has, whose outline is then
// the best guess. It could be the beam's, so it never adds to the significance.
bool center_refine(const SeamProfiles *profiles, int64_t doubled, Refinement *refinement,
                   Error *error) {
    if (!refine_from(profiles, doubled, DRIFT_DEGREE, refinement, error)) {
        return false;
    }
    const int64_t refined = llround(2 * refinement->center);
    const bool has_features = refinement->significance >= LEAST_SIGNIFICANCE;
    if (has_features && 2 * room_at(profiles, refined) > profiles->width) {
        return true;
    }
    Refinement plain;
    if (!(has_features ? refine_near(profiles, refined, 0, &plain, error)
                       : refine_from(profiles, doubled, 0, &plain, error))) {
        return false;
    }
    if (!has_features ||
        (isfinite(plain.standard_error) && fabs(plain.center - refinement->center) < 0.5)) {
        *refinement = (Refinement){plain.center, plain.standard_error, refinement->significance};
    }
    return true;
}
