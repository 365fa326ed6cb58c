// How uncertain each slope of a row is. Besides the scatter between the spokes, these lose weight:
//
// - A slope that is mirrored across the axis. A stripe gives a ring on its own side only.
// - One that slowly leaves its fit, as a round wall does that is off the axis.

#include "lib/prep/ring_lists.h"

#include "lib/base/system.h"

#include <math.h>
#include <string.h>

// Shares of the row's largest line integral.
#define STEEP_STRIPE 0.08
#define FAINTEST_STEP 1e-3 // over the whole width
// Factors on variances.
#define SPOKE_GAIN 88
#define BATCH_GAIN 4
#define SPREAD_GAIN 140
#define DRIFT_SPREAD_GAIN 4 // A wall that passes the axis fits a short circle as a drift does.
#define SLOW_GAIN 25
#define MIRROR_GAIN 6
#define STEEP_GAIN 20
// A short circle may follow the sample by chance. That falls with this power of its length.
#define SPREAD_POWER 1.9
// The power of the share of the spokes' scatter that is slow. It spares all but round walls.
#define SLOW_POWER 16
// Lengths in columns.
#define TEXTURE_LENGTH 1.3 // Spokes that are closer than this see the same.
#define MIRROR_SPREAD 3

void ring_blur(RingFit *self, int list, double spread) {
    double *values = self->lists[list];
    double *copy = self->lists[SPARE];
    const int64_t reach = llround(3 * spread);
    double total = 0;
    for (int64_t i = -reach; i < self->width + reach; i++) {
        copy[i] = values[clamp64(i, 0, self->width - 1)];
    }
    for (int64_t k = -reach; k <= reach; k++) {
        total += exp(-0.5 * pow((double)k / spread, 2));
    }
    memset(values, 0, (size_t)self->width * sizeof *values);
    for (int64_t k = -reach; k <= reach; k++) {
        const double weight = exp(-0.5 * pow((double)k / spread, 2)) / total;
        for (int64_t i = 0; i < self->width; i++) {
            values[i] += weight * copy[i + k];
        }
    }
}

static double drift_power(const Circle *circle) {
    return pow(circle->slopes[1], 2) + pow(circle->slopes[2], 2);
}

void ring_find_noise(RingFit *self, const Circle *circles, double level) {
    double *const *lists = self->lists;
    for (int64_t i = 0; i < self->width; i++) {
        lists[WORK_A][i] = circles[i].spoke_variance;
        lists[WORK_B][i] = circles[i].batch_variance;
        lists[WORK_C][i] = circles[i].spread + DRIFT_SPREAD_GAIN * drift_power(&circles[i]);
    }
    ring_blur(self, WORK_A, 1.5);
    ring_blur(self, WORK_B, 2);
    ring_blur(self, WORK_C, 1);
    for (int64_t i = 0; i < self->width; i++) {
        const double distinct = 1 + M_PI * fabs((double)i + 0.5 - self->center) / TEXTURE_LENGTH;
        lists[NOISE][i] =
            SPOKE_GAIN * fmax((double)self->half_turn / distinct, 1) * lists[WORK_A][i] +
            BATCH_GAIN * lists[WORK_B][i] +
            SPREAD_GAIN * lists[WORK_C][i] / pow(distinct, SPREAD_POWER) +
            pow(FAINTEST_STEP * level / (double)self->width, 2);
        lists[NOISE][i] *= self->caution;
    }
}

static void distrust_mirrored(RingFit *self) {
    double *const *lists = self->lists;
    for (int64_t i = 0; i < self->width; i++) {
        const double place = 2 * self->center - 1 - (double)i;
        const int64_t k = (int64_t)floor(place);
        const double *slopes = lists[SLOPES];
        const double mirrored =
            k < 0 || k >= self->width
                ? 0
                : -slopes[k] - (place - (double)k) * (slopes[k + 1] - slopes[k]);
        lists[WORK_A][i] = slopes[i] * mirrored;
        lists[WORK_B][i] = slopes[i] * slopes[i];
        lists[WORK_C][i] = mirrored * mirrored;
    }
    for (int list = WORK_A; list <= WORK_C; list++) {
        ring_blur(self, list, MIRROR_SPREAD);
    }
    for (int64_t i = 0; i < self->width; i++) {
        const double shared = lists[WORK_A][i];
        const double likeness =
            shared > 0 ? shared / lists[WORK_B][i] * (shared / lists[WORK_C][i]) : 0;
        lists[NOISE][i] += MIRROR_GAIN * likeness * likeness * likeness * shared;
    }
}

// A wall that is a little off the axis is not mirrored closely, but it is steeper than stripes are,
// and on both sides.
static void distrust_steep(RingFit *self, const Circle *circles, double level) {
    double *powers = self->lists[WORK_A];
    for (int64_t i = 0; i < self->width; i++) {
        powers[i] = pow(self->lists[SLOPES][i], 2) + drift_power(&circles[i]);
    }
    ring_blur(self, WORK_A, MIRROR_SPREAD);
    for (int64_t i = 0; i < self->width; i++) {
        const int64_t opposite = llround(2 * self->center - 1 - (double)i);
        double steepest = 0;
        for (int k = 0; k < BAND; k++) {
            steepest += pow(STEEP_STRIPE * level * self->response[i * BAND + k], 2);
        }
        const double both = opposite < 0 || opposite >= self->width
                                ? powers[i]
                                : fmin(powers[i], 3 * powers[opposite]);
        const double excess = both > 0 ? pow(both / fmax(both, steepest), 3) : 0;
        self->lists[NOISE][i] += STEEP_GAIN * excess * powers[i];
    }
}

static void distrust_slow(RingFit *self, const Circle *circles) {
    double *slow = self->lists[WORK_A];
    for (int64_t i = 0; i < self->width; i++) {
        const double own = circles[i].slow_spread;
        slow[i] = own > 0 ? own * pow(fmin(own / circles[i].spread, 1), SLOW_POWER) : 0;
    }
    ring_blur(self, WORK_A, 1);
    for (int64_t i = 0; i < self->width; i++) {
        self->lists[NOISE][i] += self->caution * SLOW_GAIN * slow[i];
    }
}

void ring_distrust_walls(RingFit *self, const Circle *circles, double level) {
    distrust_mirrored(self);
    distrust_steep(self, circles, level);
    distrust_slow(self, circles);
}
