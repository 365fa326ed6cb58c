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

#include <math.h>
#include <stdlib.h>

#define MOST_IN_A_SEAM 12
#define MODEL_ERROR 1e-5 // of the signal's power; keeps the covariance invertible without noise

typedef double Factor[MOST_IN_A_SEAM][MOST_IN_A_SEAM];

typedef struct {
    const SeamProfiles *profiles;
    int64_t reach;       // half columns to each side of the centre that are compared
    int64_t frequencies; // those from 1 to under this are used
    HostFft fft;
    double complex *spectra; // (view, row, frequency)
    double *power;           // by frequency, then room to sort
    double *taper;
    Factor *factors; // Cholesky factors of the covariance, (seam, frequency)
} Model;

static double complex *spectrum(const Model *model, int64_t view, int64_t row) {
    return model->spectra + (view * model->profiles->rows + row) * model->fft.length;
}

// The views about the centre doubled / 2, the far side mirrored, tapered at the ends. Each loses
// its level first: the beam may have faded, and in a narrow overlap the taper's own shape would
// outweigh the sample's.
static void transform_views(const Model *model, int64_t doubled) {
    const SeamProfiles *profiles = model->profiles;
    const int64_t first = (doubled - model->reach + 1) / 2;
    double *taper = model->taper;
    double total = 0;
    for (int64_t i = 0; i < model->fft.length; i++) {
        const double inward =
            8 * (1 - (double)llabs(2 * (first + i) - doubled) / (double)model->reach);
        total += taper[i] = inward <= 0 ? 0 : inward < 1 ? inward * inward * (3 - 2 * inward) : 1;
    }
    for (int view = 0; view < seams_view_count(profiles->seams); view++) {
        const bool mirrored = view / profiles->seams->side % 2;
        for (int64_t row = 0; row < profiles->rows; row++) {
            const float *line = profiles->values + (view * profiles->rows + row) * profiles->width;
            double complex *out = spectrum(model, view, row);
            double level = 0;
            for (int64_t i = 0; i < model->fft.length; i++) {
                out[i] =
                    taper[i] > 0 ? taper[i] * line[mirrored ? doubled - first - i : first + i] : 0;
                level += creal(out[i]) / total;
            }
            for (int64_t i = 0; i < model->fft.length; i++) {
                out[i] -= level * taper[i];
            }
            host_fft(&model->fft, out);
        }
    }
}

// Returns the power of the noise, taken as the median over the upper half of the frequencies.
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
    return upper[half / 4] + 1e-30;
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
        for (int64_t seam = 0; seam < seams->count; seam++) {
            factor_covariance(model->factors[seam * model->frequencies + k],
                              seams->offsets + 2 * seam * seams->side, 2 * seams->side,
                              radius * 2 * M_PI * (double)k / (double)model->fft.length, signal,
                              noise + MODEL_ERROR * signal);
        }
    }
}

static double whitened_energy(const Model *model, int64_t seam, int64_t row, int64_t k) {
    const int count = 2 * model->profiles->seams->side;
    Factor *factor = &model->factors[seam * model->frequencies + k];
    double complex white[MOST_IN_A_SEAM];
    double energy = 0;
    for (int i = 0; i < count; i++) {
        white[i] = spectrum(model, seam * count + i, row)[k];
        for (int j = 0; j < i; j++) {
            white[i] -= (*factor)[i][j] * white[j];
        }
        white[i] /= (*factor)[i][i];
        energy += creal(white[i] * conj(white[i]));
    }
    return energy;
}

static double surprise(const Model *model, int64_t doubled) {
    transform_views(model, doubled);
    double sum = 0;
    for (int64_t seam = 0; seam < model->profiles->seams->count; seam++) {
        for (int64_t row = 0; row < model->profiles->rows; row++) {
            for (int64_t k = 1; k < model->frequencies; k++) {
                sum += whitened_energy(model, seam, row, k);
            }
        }
    }
    return sum;
}

// Walks downhill in halving steps, within `margin`, and ends on the parabola through the last
// three.
static double descend(const Model *model, int64_t start, int64_t margin) {
    int64_t best = start;
    double here = surprise(model, best);
    for (int64_t step = power_of_two_above(margin / 4);;) {
        bool has_room = llabs(best - start) + step <= margin;
        double left = has_room ? surprise(model, best - step) : here;
        double right = has_room ? surprise(model, best + step) : here;
        if (fmin(left, right) < here) {
            best += left < right ? -step : step;
            here = fmin(left, right);
        } else if (step > 1) {
            step /= 2;
        } else {
            double curvature = left + right - 2 * here;
            return (double)best + (curvature > 0 ? (left - right) / (2 * curvature) : 0);
        }
    }
}

bool center_refine(const SeamProfiles *profiles, int64_t doubled, double *center, Error *error) {
    const Seams *seams = profiles->seams;
    const int64_t room = min64(doubled, 2 * (profiles->width - 1) - doubled);
    const double radius = (double)(2 * profiles->width - room) / 2;
    // Over the gap a point at the rim moves by radius * gap, and so may the first estimate.
    const int64_t margin = min64(4 + (int64_t)(radius * seams->gap), room / 4);
    *center = (double)doubled / 2;
    if (room < 8) {
        return true;
    }
    Model model = {.profiles = profiles, .reach = room - margin};
    const int64_t length = power_of_two_above(model.reach + 2);
    // Higher frequencies no longer correlate across the gap.
    model.frequencies = max64((int64_t)((double)length / fmax(2, 1.5 * radius * seams->gap)), 3);
    model.spectra =
        allocate(seams_view_count(seams) * profiles->rows * length, sizeof *model.spectra, error);
    model.power = allocate(2 * length, sizeof *model.power, error);
    model.factors = allocate(seams->count * model.frequencies, sizeof *model.factors, error);
    bool ok =
        model.spectra && model.power && model.factors && host_fft_plan(&model.fft, length, error);
    if (ok) {
        model.taper = model.power + length;
        fit_model(&model, doubled, radius);
        *center = descend(&model, doubled, margin) / 2;
    }
    host_fft_release(&model.fft);
    free(model.factors);
    free(model.power);
    free(model.spectra);
    return ok;
}
