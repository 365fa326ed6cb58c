#include "lib/center/valley.h"

#include <math.h>

typedef struct {
    double here, tilt;
    double bend, wide_bend; // second differences over one half column, and over two
} Profile;

static Profile profile_at(const Valley *valley, int64_t k) {
    const double *at = valley->surprises + k;
    const int64_t step = valley->frequencies;
    return (Profile){*at, at[-step] - at[step], at[-step] + at[step] - 2 * *at,
                     at[-2 * step] + at[2 * step] - 2 * *at};
}

// At each frequency, the part of one side that is in phase with the other bends the surprise, and
// the part a quarter wave out of phase tilts it. Chance gives as much of each, however the noise
// is correlated. So the tilts that the best centre leaves tell how much bend could be chance.
static double chance_bend(const Valley *valley, double tilt_per_bend) {
    double variance = 0;
    for (int64_t k = 1; k < valley->frequencies; k++) {
        const Profile part = profile_at(valley, k);
        const double gain = 2 * sin(2 * M_PI * (double)k / (double)valley->length);
        variance += pow(gain * (part.tilt - tilt_per_bend * part.bend), 2);
    }
    return sqrt(variance);
}

Refinement valley_measure(const Valley *valley) {
    Profile all = {0};
    for (int64_t k = 1; k < valley->frequencies; k++) {
        const Profile part = profile_at(valley, k);
        all = (Profile){all.here + part.here, all.tilt + part.tilt, all.bend + part.bend,
                        all.wide_bend + part.wide_bend};
    }
    // Whole and half columns sample the taper differently, which only the wide bend is free of.
    const double curvature = fmin(all.bend, all.wide_bend / 2);
    if (!(curvature > 0)) {
        return (Refinement){.standard_error = INFINITY};
    }
    const double misfit = fmax(all.here / valley->expected, 1);
    // Padding makes neighbouring frequencies say the same thing.
    const double repeats = (double)valley->length / (double)valley->reach;
    return (Refinement){all.tilt / all.bend / 4, sqrt(misfit * repeats / curvature) / 2,
                        all.wide_bend / (sqrt(repeats) * chance_bend(valley, all.tilt / all.bend))};
}
