#include "lib/center/model.h"

#include "lib/base/numbers.h"
#include "lib/base/parallel.h"
#include "lib/base/sorting.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define MODEL_ERROR 1e-5 // of the signal's power; keeps the covariance invertible without noise
// After center_clean's median of three, white noise has about this many times more power at low
// frequencies than in the upper half of the spectrum, where it is measured.
#define NOISE_TILT 9
#define VALUES_FOR_A_THREAD 16384

static double dot(const double *a, const double *b, int64_t length) {
    double sum = 0;
    for (int64_t i = 0; i < length; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

static void remove_drifts(const CenterWindow *window, int highest, double *line) {
    for (int degree = 0; degree <= highest; degree++) {
        const double *drift = window->drifts + degree * window->length;
        const double share = dot(line, drift, window->length);
        for (int64_t i = 0; i < window->length; i++) {
            line[i] -= share * drift[i];
        }
    }
}

// A column's position in the window, from -1 to 1.
static double place_of(const CenterWindow *window, int64_t index) {
    return (double)(2 * (window->first + index) - window->twice_center) / (double)window->reach;
}

static void place_window(CenterWindow *window, int64_t twice_center) {
    const int64_t length = window->length;
    window->twice_center = twice_center;
    window->first = (twice_center - window->reach + 1) / 2;
    for (int64_t i = 0; i < length; i++) {
        const double inward = fmin(fmax(8 * (1 - fabs(place_of(window, i))), 0), 1);
        window->taper[i] = inward * inward * (3 - 2 * inward);
    }
    for (int degree = 0; degree <= window->degree; degree++) {
        double *drift = window->drifts + degree * length;
        for (int64_t i = 0; i < length; i++) {
            drift[i] = degree == 0 ? window->taper[i] : place_of(window, i) * drift[i - length];
        }
        remove_drifts(window, degree - 1, drift);
        const double norm = sqrt(dot(drift, drift, length));
        for (int64_t i = 0; i < length; i++) {
            drift[i] /= norm;
        }
    }
}

// Writes the windowed part of `view`, padded with zeros.
static void apply_window(const CenterWindow *window, const float *view, bool mirrored,
                         double complex *to) {
    double *line = (double *)to; // the first half, until it is spread out from its end
    for (int64_t i = 0; i < window->length; i++) {
        const int64_t x = mirrored ? window->twice_center - window->first - i : window->first + i;
        line[i] = window->taper[i] > 0 ? window->taper[i] * view[x] : 0;
    }
    remove_drifts(window, window->degree, line);
    for (int64_t i = window->length - 1; i >= 0; i--) {
        to[i] = line[i];
    }
}

static double complex *spectrum(const CenterModel *model, int64_t view, int64_t row) {
    return model->spectra + (view * model->profiles->rows + row) * model->fft.length;
}

static int64_t line_count(const CenterModel *model) {
    return seams_view_count(model->profiles->seams) * model->profiles->rows;
}

static bool transform_lines(void *context, int64_t first, int64_t end, Error *error) {
    (void)error;
    const CenterModel *model = context;
    const SeamProfiles *profiles = model->profiles;
    for (int64_t line = first; line < end; line++) {
        const bool mirrored = line / profiles->rows / profiles->seams->side % 2;
        double complex *to = model->spectra + line * model->fft.length;
        apply_window(&model->window, profiles->values + line * profiles->width, mirrored, to);
        host_fft(&model->fft, to);
    }
    return true;
}

// Transforms the views about the centre twice_center / 2, with the far side mirrored.
static void transform_views(CenterModel *model, int64_t twice_center) {
    place_window(&model->window, twice_center);
    parallel_compute(line_count(model), VALUES_FOR_A_THREAD / model->fft.length, transform_lines,
                     model, &(Error){0});
}

// Returns the power of the noise, from the median over the upper half of the frequencies.
static double measure_power(const CenterModel *model) {
    const int64_t lines = line_count(model);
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
    return NOISE_TILT * quantile_of(upper, half / 2, 0.5) + 1e-30;
}

static void factor_covariance(CholeskyFactor factor, const double *offsets, int count,
                              double phase_reach, double signal, double noise) {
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

static void fit_model(CenterModel *model, int64_t twice_center, double radius) {
    const Seams *seams = model->profiles->seams;
    transform_views(model, twice_center);
    const double noise = measure_power(model);
    for (int64_t k = 1; k < model->frequencies; k++) {
        double signal = 0; // the nearby maximum, since dips in a spectrum mean nothing
        for (int64_t j = max64(k - 2, 1); j <= min64(k + 2, model->fft.length / 2 - 1); j++) {
            signal = fmax(signal, model->power[j] - noise);
        }
        model->greatest[k] = noise + 2 * seams->side * signal;
        model->expected += (double)line_count(model) * (1 - (noise + signal) / model->greatest[k]);
        for (int64_t seam = 0; seam < seams->count; seam++) {
            factor_covariance(model->factors[seam * model->frequencies + k],
                              seams->offsets + 2 * seam * seams->side, 2 * seams->side,
                              radius * 2 * M_PI * (double)k / (double)model->fft.length, signal,
                              noise + MODEL_ERROR * signal);
        }
    }
}

bool center_model_fit(CenterModel *model, int64_t twice_center, double radius, Error *error) {
    const int64_t length = model->window.length;
    model->window.taper = allocate((2 + model->window.degree) * length, sizeof(double), error);
    model->spectra = allocate(line_count(model) * length, sizeof *model->spectra, error);
    model->power = allocate(length + model->frequencies, sizeof *model->power, error);
    model->factors =
        allocate(model->profiles->seams->count * model->frequencies, sizeof *model->factors, error);
    if (!model->window.taper || !model->spectra || !model->power || !model->factors ||
        !host_fft_plan(&model->fft, length, error)) {
        return false;
    }
    model->window.drifts = model->window.taper + length;
    model->greatest = model->power + length;
    fit_model(model, twice_center, radius);
    return true;
}

void center_model_release(CenterModel *model) {
    host_fft_release(&model->fft);
    free(model->factors);
    free(model->power);
    free(model->spectra);
    free(model->window.taper);
}

// The whitened energy, minus the energy that the views would have if they all agreed. The second
// term changes as the sample slides into the taper, and says nothing about the centre.
static double whitened_energy(const CenterModel *model, int64_t seam, int64_t row, int64_t k) {
    const int count = 2 * model->profiles->seams->side;
    CholeskyFactor *factor = &model->factors[seam * model->frequencies + k];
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

typedef struct {
    const CenterModel *model;
    double *costs;
} CostTask;

static bool add_costs(void *context, int64_t first, int64_t end, Error *error) {
    (void)error;
    const CostTask *task = context;
    const CenterModel *model = task->model;
    for (int64_t seam = 0; seam < model->profiles->seams->count; seam++) {
        for (int64_t row = 0; row < model->profiles->rows; row++) {
            for (int64_t k = max64(first, 1); k < end; k++) {
                task->costs[k] += whitened_energy(model, seam, row, k);
            }
        }
    }
    return true;
}

void center_model_costs(CenterModel *model, int64_t twice_center, double *costs) {
    transform_views(model, twice_center);
    parallel_compute(model->frequencies, VALUES_FOR_A_THREAD / line_count(model), add_costs,
                     &(CostTask){model, costs}, &(Error){0});
}
