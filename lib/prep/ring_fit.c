// The slopes m are K s plus the sample's own, where s are the stripes and K is a band. The fit is a
// weighted least squares that is repeated with new weights, which express these beliefs:
//
// - Stripes are sparse, and so are their slopes and curvatures. Each prior variance is the power
//   last found nearby, so where nothing is found nothing is removed. A stripe's edges tell its
//   height, and its mean tells where a drift may be.
// - A slope that no nearby stripe explains is an edge of the sample, and loses its weight.
// - ring_noise.c has what else makes a slope uncertain.
//
// The constants were fitted on textured samples and discs, with blurred, drifting and broad
// stripes.

#include "lib/prep/ring_lists.h"

#include "lib/base/system.h"

#include <math.h>
#include <string.h>

#define OUTWARD 4 // of those lie farther from the axis
#define REWEIGHTINGS 3
// Shares of the row's largest line integral.
#define FIRST_STRIPE 0.2
#define FIRST_DRIFT 0.05
#define LARGEST_STRIPE 0.37
#define FAINTEST_STRIPE 1e-4
// Factors on variances.
#define DRIFT_GAIN 0.4
#define PRIOR_GAIN 16
#define STEP_GAIN 20
#define CURVE_GAIN 40
#define DRIFT_PRIOR_SHARE 0.1
#define LOWER_ORDERS_SHARE 0.5
#define MISFIT_GAIN 0.13
// Lengths in columns.
#define PRIOR_SPREAD 2.5
#define STEP_SPREAD 1.7

RingFit *ring_fit_new(const Spokes *spokes, int64_t width, double caution, Error *error) {
    const int64_t padded = width + 2 * (int64_t)BAND;
    RingFit *self = allocate(
        1, (int64_t)sizeof *self + (2 * BAND + LIST_COUNT) * padded * (int64_t)sizeof(double),
        error);
    if (self) {
        *self = (RingFit){width, spokes->half_turn, caution, NAN, .response = (double *)(self + 1)};
        self->normal = self->response + BAND * padded + (int64_t)BAND * BAND;
        for (int64_t i = 0; i < LIST_COUNT; i++) {
            self->lists[i] = self->response + (2 * (int64_t)BAND + i) * padded + BAND;
        }
        spokes_filter_taps(self->taps, TAP_COUNT);
    }
    return self;
}

// It may be off the detector, where the lists have zeros and the response is zero.
static int64_t first_column(const RingFit *self, int64_t slope) {
    return (double)slope + 0.5 < self->center ? slope + 1 - OUTWARD : slope + 1 + OUTWARD - BAND;
}

static double filtered_at(const RingFit *self, double distance) {
    const double place = fabs(distance);
    const int64_t i = (int64_t)place;
    return i + 1 < TAP_COUNT
               ? self->taps[i] + (place - (double)i) * (self->taps[i + 1] - self->taps[i])
               : 0;
}

// As radial_slopes in kernels/prep/spokes.cl, for a spoke in the middle of its half turn.
static void find_response(RingFit *self, double center) {
    const double step = M_PI / (double)self->half_turn;
    self->center = center;
    memset(self->response, 0, (size_t)self->width * BAND * sizeof *self->response);
    for (int64_t spoke = 0; 2 * spoke < self->half_turn; spoke++) {
        const double cosine = cos((double)spoke * step);
        const double sine = sin((double)spoke * step);
        for (int64_t i = 0; i < self->width; i++) {
            const double radius = (double)i + 0.5 - center;
            const double sweep = fmax(2 * fabs(radius) * sine * step, 1);
            const int64_t first = first_column(self, i);
            const double weight = (spoke > 0 ? 2 : 1) * cosine * step / sweep;
            for (int64_t j = max64(first, 0);
                 fabs(radius) * (1 - cosine) < 2 * BAND && j < min64(first + BAND, self->width);
                 j++) {
                const double distance = center + radius * cosine - (double)j;
                self->response[i * BAND + j - first] +=
                    weight * (filtered_at(self, distance + sweep / 2) -
                              filtered_at(self, distance - sweep / 2));
            }
        }
    }
}

static double slope_of_stripes(const RingFit *self, int64_t i) {
    const double *stripes = self->lists[STRIPES] + first_column(self, i);
    double sum = 0;
    for (int k = 0; k < BAND; k++) {
        sum += self->response[i * BAND + k] * stripes[k];
    }
    return sum;
}

// The stripes from column `first` on, times these factors, should sum to 0 with this variance.
static void add_prior(RingFit *self, int64_t first, const double *factors, int64_t count,
                      double variance) {
    for (int64_t j = 0; first >= 0 && first + count <= self->width && j < count; j++) {
        for (int64_t k = j; k < count; k++) {
            self->normal[(first + j) * BAND + k - j] += factors[j] * factors[k] / variance;
        }
    }
}

static void form_equations(RingFit *self, bool is_drift) {
    double *const *lists = self->lists;
    memset(self->normal - (int64_t)BAND * BAND, 0,
           (size_t)(self->width + 2 * (int64_t)BAND) * BAND * sizeof(double));
    memset(lists[STRIPES], 0, (size_t)self->width * sizeof(double));
    for (int64_t i = 0; i < self->width; i++) {
        const double *response = self->response + i * BAND;
        const int64_t first = first_column(self, i);
        const double weight =
            1 / (is_drift ? DRIFT_GAIN * lists[NOISE][i] +
                                MISFIT_GAIN * (lists[MISFIT][i] + lists[FIRST_MISFIT][i])
                          : lists[NOISE][i] + MISFIT_GAIN * lists[MISFIT][i]);
        for (int64_t j = 0; j < BAND; j++) {
            double *restrict row = self->normal + (first + j) * BAND;
            const double own = weight * response[j];
            lists[STRIPES][first + j] += own * lists[SLOPES][i];
            for (int64_t k = 0; k < BAND - j; k++) {
                row[k] += own * response[j + k];
            }
        }
        add_prior(self, i, (double[]){1}, 1, lists[PRIOR][i]);
        add_prior(self, i, (double[]){-1, 1}, 2, lists[STEP_PRIOR][i]);
        add_prior(self, i - 1, (double[]){1, -2, 1}, 3, lists[CURVE_PRIOR][i]);
    }
}

// By Gaussian elimination, which needs no pivots for such a matrix.
static void solve_equations(RingFit *self) {
    double *stripes = self->lists[STRIPES];
    for (int64_t i = 0; i < self->width; i++) {
        const double *row = self->normal + i * BAND;
        for (int64_t j = 1; j < BAND; j++) {
            const double factor = row[j] / row[0];
            double *restrict later = self->normal + (i + j) * BAND;
            stripes[i + j] -= factor * stripes[i];
            for (int64_t k = 0; k < BAND - j; k++) {
                later[k] -= factor * row[j + k];
            }
        }
    }
    for (int64_t i = self->width - 1; i >= 0; i--) {
        const double *row = self->normal + i * BAND;
        for (int64_t j = 1; j < BAND; j++) {
            stripes[i] -= row[j] * stripes[i + j];
        }
        stripes[i] /= row[0];
    }
}

// No stripe counts as fainter than `least` or as stronger than `most`.
static void find_priors(RingFit *self, bool is_drift, double least, double most) {
    double *const *lists = self->lists;
    const double *stripes = lists[STRIPES];
    const double share = is_drift ? DRIFT_PRIOR_SHARE : 1;
    for (int64_t i = 0; i < self->width; i++) {
        lists[PRIOR][i] = share * PRIOR_GAIN * (pow(stripes[i], 2) + lists[LOWER_POWERS][i]);
        lists[STEP_PRIOR][i] =
            share * STEP_GAIN * (pow(stripes[i + 1] - stripes[i], 2) + lists[LOWER_STEPS][i]);
        lists[CURVE_PRIOR][i] = pow(stripes[i + 1] - 2 * stripes[i] + stripes[i - 1], 2);
    }
    ring_blur(self, PRIOR, PRIOR_SPREAD);
    ring_blur(self, STEP_PRIOR, STEP_SPREAD);
    ring_blur(self, CURVE_PRIOR, PRIOR_SPREAD);
    for (int64_t i = 0; i < self->width; i++) {
        lists[PRIOR][i] = fmin(fmax(lists[PRIOR][i], least * least), most * most);
        lists[STEP_PRIOR][i] = fmax(lists[STEP_PRIOR][i], least * least);
        lists[CURVE_PRIOR][i] = CURVE_GAIN * fmax(lists[CURVE_PRIOR][i], least * least);
    }
}

static void fit_order(RingFit *self, bool is_drift, double level) {
    double *const *lists = self->lists;
    const double first = is_drift ? FIRST_DRIFT : FIRST_STRIPE;
    for (int round = 0; round < REWEIGHTINGS; round++) {
        for (int64_t i = 0; i < self->width; i++) {
            lists[MISFIT][i] = pow(lists[SLOPES][i] - slope_of_stripes(self, i), 2);
        }
        ring_blur(self, MISFIT, 1);
        find_priors(self, is_drift, (round > 0 ? FAINTEST_STRIPE : first) * level,
                    LARGEST_STRIPE * level);
        form_equations(self, is_drift);
        solve_equations(self);
    }
}

static void sum_lower_orders(RingFit *self, const cl_float4 *removed, int order) {
    for (int64_t i = 0; i < self->width; i++) {
        const cl_float4 *next = &removed[min64(i + 1, self->width - 1)];
        double powers = 0;
        double steps = 0;
        for (int k = 0; k < order; k++) {
            powers += pow(removed[i].s[k], 2);
            steps += pow(next->s[k] - removed[i].s[k], 2);
        }
        self->lists[LOWER_POWERS][i] = LOWER_ORDERS_SHARE * powers;
        self->lists[LOWER_STEPS][i] = LOWER_ORDERS_SHARE * steps;
    }
}

void ring_fit(RingFit *self, const Circle *circles, double center, double least_level,
              cl_float4 *removed, cl_float4 *change) {
    double *const *lists = self->lists;
    double level = least_level;
    for (int64_t i = 0; i < self->width; i++) {
        level = fmax(level, fabsf(circles[i].level));
    }
    if (center != self->center) {
        find_response(self, center);
    }
    ring_find_noise(self, circles, level);
    for (int order = 0; order < RING_ORDERS; order++) {
        for (int64_t i = 0; i < self->width; i++) {
            lists[STRIPES][i] = removed[i].s[order];
        }
        for (int64_t i = 0; i < self->width; i++) {
            lists[SLOPES][i] = circles[i].slopes[order] + slope_of_stripes(self, i);
        }
        if (order == 0) {
            ring_distrust_walls(self, circles, level);
        }
        sum_lower_orders(self, removed, order);
        fit_order(self, order > 0, level);
        if (order == 0) {
            memcpy(lists[FIRST_MISFIT], lists[MISFIT], (size_t)self->width * sizeof(double));
        }
        // A row of zeros, or one whose squares leave float32's range, stays as it is.
        for (int64_t i = 0; i < self->width; i++) {
            change[i].s[order] =
                isfinite(lists[STRIPES][i]) ? (float)lists[STRIPES][i] - removed[i].s[order] : 0;
            removed[i].s[order] += change[i].s[order];
        }
        memset(lists[STRIPES] - BAND, 0,
               (size_t)(self->width + 2 * (int64_t)BAND) * sizeof(double));
    }
}
