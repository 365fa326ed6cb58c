#include "lib/prep/eigenflats.h"

#include "lib/base/parallel.h"
#include "lib/base/small_matrix.h"
#include "lib/base/sorting.h"
#include "lib/base/system.h"
#include "lib/linop/dense.h"
#include "lib/solve/svd.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STRAY_FLAT 1.5 // times brighter or dimmer than the usual one
#define FAINTEST 1e-5  // the root mean square of a component, in flats
#define ABOVE_NOISE 1.3
#define ROUNDS 5
#define REACH 2 // pixels, over which the sample's roughness is judged
#define SAMPLED 1024
#define WIDEST_WEIGHT 3 // a prior, in deviations of the flats' own weights

// A change of the flux alone is left to the parameter "flux", so each flat is scaled to a mean
// of 1. Gives the factors, which are 0 for stray flats, and returns the count of the others.
static int64_t normalise(const FrameStack *flats, double *factors) {
    const int64_t pixels = flats->rows * flats->width;
    double levels[MOST_ANALYSED_FLATS] = {0};
    for (int64_t i = 0; i < flats->count * pixels; i++) {
        levels[i / pixels] += flats->values[i] / (double)pixels;
    }
    memcpy(factors, levels, (size_t)flats->count * sizeof *factors);
    const double usual = quantile_of(levels, flats->count, 0.5);
    int64_t used = 0;
    for (int64_t k = 0; k < flats->count; k++) {
        const bool is_usual = factors[k] > usual / STRAY_FLAT && factors[k] < usual * STRAY_FLAT;
        factors[k] = is_usual ? 1 / factors[k] : 0;
        used += is_usual;
    }
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        float *values = flats->values + pixel;
        double mean = 0;
        for (int64_t k = 0; k < flats->count; k++) {
            mean += factors[k] * values[k * pixels] / (double)used;
        }
        for (int64_t k = 0; k < flats->count; k++) {
            values[k * pixels] =
                factors[k] > 0 ? (float)(factors[k] * values[k * pixels] - mean) : 0;
        }
    }
    return used;
}

// The largest singular value that noise alone would give. The noise is measured by a difference
// that no smooth or striped pattern has.
static double noise_value(const FrameStack *flats, int64_t used) {
    const int64_t width = flats->width;
    const int64_t pixels = flats->rows * width;
    const int64_t down = flats->rows > 1 ? width : 2;
    double some[SAMPLED];
    for (int64_t i = 0; i < SAMPLED; i++) {
        const float *at = flats->values + spread_place(i, flats->count * pixels - down - 1);
        some[i] = fabs((double)at[0] - at[1] - at[down] + at[down + 1]) / 2;
    }
    return quantile_of(some, SAMPLED, 0.5) / 0.6745 * (sqrt((double)pixels) + sqrt((double)used));
}

// A component is scaled so that the flats' own weights have a deviation of 1. It mixes the flats as
// they are, so it keeps the change of flux that goes with it.
static bool keep_components(const FrameStack *flats, const Svd *svd, const double *factors,
                            int64_t used, Eigenflats *eigenflats, Error *error) {
    const int64_t pixels = flats->rows * flats->width;
    const double least =
        fmax(ABOVE_NOISE * noise_value(flats, used), FAINTEST * sqrt((double)(pixels * used)));
    const double scale = 1 / sqrt((double)used);
    float mixtures[MOST_EIGENFLATS * MOST_ANALYSED_FLATS];
    if (!buffer_read(svd->right, mixtures, svd->rank * flats->count * (int64_t)sizeof(float),
                     error) ||
        !buffer_read(svd->left, flats->values, svd->rank * pixels * (int64_t)sizeof(float),
                     error)) {
        return false;
    }
    for (int64_t c = 0; c < svd->rank && svd->values[c] > least; c++, eigenflats->count++) {
        for (int64_t k = 0; k < flats->count; k++) {
            eigenflats->mixtures[c][k] =
                factors[k] > 0 ? scale * mixtures[c * flats->count + k] : 0;
        }
        for (int64_t i = c * pixels; i < (c + 1) * pixels; i++) {
            flats->values[i] *= (float)(scale * svd->values[c]);
        }
    }
    return true;
}

bool eigenflats_find(Device *device, const FrameStack *flats, Eigenflats *eigenflats,
                     const Monitor *monitor, Error *error) {
    const Runs runs = {flats->count, flats->rows * flats->width};
    double factors[MOST_ANALYSED_FLATS];
    double values[MOST_EIGENFLATS];
    const int64_t used = normalise(flats, factors);
    Svd svd = {min64(min64(used - 1, runs.length / 4), MOST_EIGENFLATS), .values = values};
    eigenflats->count = 0;
    if (svd.rank < 1) {
        return true;
    }
    Buffer *columns = buffer_from(device, flats->values,
                                  runs.count * runs.length * (int64_t)sizeof(float), error);
    Linop *linop = columns ? dense_operator_new(columns, runs, error) : NULL;
    const bool ok = linop && svd_solve(device, linop, &svd, monitor, error) &&
                    keep_components(flats, &svd, factors, used, eigenflats, error);
    buffer_free(svd.left);
    buffer_free(svd.right);
    linop_free(linop);
    buffer_free(columns);
    return ok;
}

typedef struct {
    const FrameStack *components, *views;
    double *weights;
} Weighing;

// The logarithm of one view under some weights, and how each weight changes that.
typedef struct {
    const FrameStack *components;
    float *logs, *changes; // The changes are (pixel, MOST_EIGENFLATS).
} Trial;

static void try_weights(const Trial *trial, const float *view, const double *weights) {
    const FrameStack *components = trial->components;
    const int64_t pixels = components->rows * components->width;
    for (int64_t i = 0; i < pixels; i++) {
        float beam = 1;
        for (int64_t c = 0; c < components->count; c++) {
            beam += (float)weights[c] * components->values[c * pixels + i];
        }
        beam = fmaxf(beam, 0.1F);
        trial->logs[i] = logf(fmaxf(view[i], 1e-6F) / beam);
        for (int64_t c = 0; c < components->count; c++) {
            trial->changes[i * MOST_EIGENFLATS + c] = components->values[c * pixels + i] / beam;
        }
    }
}

// Adds the differences between pixels that lie `step` apart. Where the sample is rough they get
// little weight.
static void add_differences(const Trial *trial, int64_t step, double *normal, double *sums) {
    const int64_t width = trial->components->width;
    const int64_t pairs = trial->components->rows * width - step;
    double some[SAMPLED];
    for (int64_t i = 0; pairs > 0 && i < SAMPLED; i++) {
        const int64_t at = spread_place(i, pairs);
        some[i] = fabsf(trial->logs[at + step] - trial->logs[at]);
    }
    const float usual = pairs > 0 ? (float)fmax(quantile_of(some, SAMPLED, 0.2), FAINTEST) : 0;
    for (int64_t first = 0; first < pairs; first += width) {
        float row[MOST_EIGENFLATS + 1][MOST_EIGENFLATS] = {0};
        const int64_t end = first + width - (step == 1);
        for (int64_t i = first; i < end; i++) {
            const float difference = trial->logs[i + step] - trial->logs[i];
            float power = usual * usual;
            for (int64_t k = -REACH; k <= REACH; k++) {
                const float *near = trial->logs + clamp64(i + k, first, end - 1);
                power += (near[step] - near[0]) * (near[step] - near[0]) / (2 * REACH + 1);
            }
            const float weight = 1 / power;
            float changes[MOST_EIGENFLATS + 1] = {[MOST_EIGENFLATS] = difference};
            for (int c = 0; c < MOST_EIGENFLATS; c++) {
                changes[c] = trial->changes[(i + step) * MOST_EIGENFLATS + c] -
                             trial->changes[i * MOST_EIGENFLATS + c];
            }
            for (int c = 0; c <= MOST_EIGENFLATS; c++) {
                for (int k = 0; k < MOST_EIGENFLATS; k++) {
                    row[c][k] += weight * changes[c] * changes[k];
                }
            }
        }
        for (int c = 0; c < MOST_EIGENFLATS; c++) {
            sums[c] += row[MOST_EIGENFLATS][c];
            for (int k = 0; k < MOST_EIGENFLATS; k++) {
                normal[c * MOST_EIGENFLATS + k] += row[c][k];
            }
        }
    }
}

static void improve(const Trial *trial, double *weights) {
    const double prior = 1.0 / (WIDEST_WEIGHT * WIDEST_WEIGHT);
    double normal[MOST_EIGENFLATS * MOST_EIGENFLATS] = {0};
    double step[MOST_EIGENFLATS];
    for (int c = 0; c < MOST_EIGENFLATS; c++) {
        normal[c * MOST_EIGENFLATS + c] = prior;
        step[c] = -prior * weights[c];
    }
    add_differences(trial, 1, normal, step);
    add_differences(trial, trial->components->width, normal, step);
    const bool is_solved = small_solve(normal, step, MOST_EIGENFLATS);
    for (int c = 0; is_solved && c < MOST_EIGENFLATS; c++) {
        weights[c] += step[c];
    }
}

static bool weigh_views(void *context, int64_t first, int64_t end, Error *error) {
    const Weighing *work = context;
    const int64_t pixels = work->views->rows * work->views->width;
    float *room = allocate((1 + MOST_EIGENFLATS) * pixels, sizeof *room, error);
    for (int64_t view = first; room && view < end; view++) {
        const Trial trial = {work->components, room, room + pixels};
        double *weights = work->weights + view * MOST_EIGENFLATS;
        for (int round = 0; round < ROUNDS; round++) {
            try_weights(&trial, work->views->values + view * pixels, weights);
            improve(&trial, weights);
        }
    }
    free(room);
    return room != NULL;
}

bool eigenflats_weigh(const FrameStack *components, const FrameStack *views, double *weights,
                      Error *error) {
    return components->count == 0 ||
           parallel_compute(views->count, 8, weigh_views, &(Weighing){components, views, weights},
                            error);
}

bool eigenflats_mix(const Eigenflats *eigenflats, const Tensor *fields, const Tensor *flats,
                    Error *error) {
    Device *device = fields->buffer->device;
    const int64_t *dims = fields->layout.shape.dims;
    const Tensor some = tensor_narrow(flats, 0, eigenflats->flats);
    const Launch launch =
        launch_lines("prep/eigenflats.cl", "mix_flats", tensor_input_option(flats->dtype),
                     eigenflats->count * dims[1], dims[2]);
    Buffer *mixtures = buffer_from_doubles(device, (const double *)eigenflats->mixtures,
                                           (int64_t)eigenflats->count * MOST_ANALYSED_FLATS, error);
    const bool ok =
        mixtures && LAUNCH(device, &launch, error, ARG_TENSOR(fields), ARG_INT2(dims[2], dims[1]),
                           ARG_INT(dims[0] - eigenflats->count), ARG_TENSOR(&some),
                           ARG_INT(eigenflats->flats.count), ARG_BUFFER(mixtures),
                           ARG_INT(MOST_ANALYSED_FLATS));
    buffer_free(mixtures);
    return ok;
}
