// The centre to a fraction of a column. Two views that are not quite opposite differ by the
// sample's own motion, which would pass for a shift; several views on each side tell them apart.

#include "lib/center/center.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/center/model.h"

#include <math.h>
#include <stdlib.h>

// A detector of fewer columns gets a lower degree, since it has little detail to go by instead.
#define LEAST_DRIFTING_WIDTH 512
#define DRIFT_DEGREE 4 // of a drift in the beam, across the whole detector
#define MOST_WALKS 8
#define VALLEY_REACH 2 // half columns to each side of the minimum

// The surprises within `margin` half columns of `start`, each worked out once.
typedef struct {
    CenterModel *model;
    int64_t start, margin;
    double *surprises; // (half column, frequency), with one half column more at each end
} Walk;

// By frequency, with their sum in place of frequency 0.
static const double *surprises_at(const Walk *walk, int64_t doubled) {
    CenterModel *model = walk->model;
    double *parts =
        walk->surprises + (doubled - walk->start + walk->margin + 1) * model->frequencies;
    if (parts[0] == 0) {
        center_model_surprises(model, doubled, parts);
        for (int64_t k = 1; k < model->frequencies; k++) {
            parts[0] += parts[k];
        }
    }
    return parts;
}

typedef struct {
    double here, tilt;
    double bend, wide_bend; // second differences over one half column, and over two
} Profile;

static Profile profile_at(const CenterModel *model, const double *costs, int64_t k) {
    const double *at = costs + k;
    const int64_t step = model->frequencies;
    return (Profile){*at, at[-step] - at[step], at[-step] + at[step] - 2 * *at,
                     at[-2 * step] + at[2 * step] - 2 * *at};
}

// At each frequency, the part of one side that is in phase with the other bends the surprise, and
// the part a quarter wave out of phase tilts it. Chance gives as much of each, however the noise
// is correlated. So the tilts that the best centre leaves tell how much bend could be chance.
static double chance_bend(const CenterModel *model, const double *costs, double tilt_per_bend) {
    double variance = 0;
    for (int64_t k = 1; k < model->frequencies; k++) {
        const Profile part = profile_at(model, costs, k);
        const double gain = 2 * sin(2 * M_PI * (double)k / (double)model->fft.length);
        variance += pow(gain * (part.tilt - tilt_per_bend * part.bend), 2);
    }
    return sqrt(variance);
}

// Finds the exact minimum near the half column `least`, and how significant it is: noise and
// stripes make minima that are just as sharp. The error is infinite where there is no valley.
static Refinement measure_valley(const Walk *walk, int64_t least) {
    const CenterModel *model = walk->model;
    for (int64_t offset = -VALLEY_REACH; offset <= VALLEY_REACH; offset++) {
        surprises_at(walk, least + offset);
    }
    const double *costs = surprises_at(walk, least);
    Profile all = {0};
    for (int64_t k = 1; k < model->frequencies; k++) {
        const Profile part = profile_at(model, costs, k);
        all = (Profile){all.here + part.here, all.tilt + part.tilt, all.bend + part.bend,
                        all.wide_bend + part.wide_bend};
    }
    // Whole and half columns sample the taper differently, which only the wide bend is free of.
    const double curvature = fmin(all.bend, all.wide_bend / 2);
    if (!(curvature > 0)) {
        return (Refinement){(double)least / 2, .standard_error = INFINITY};
    }
    const double misfit = fmax(all.here / model->expected, 1);
    // Padding makes neighbouring frequencies say the same thing.
    const double repeats = (double)model->fft.length / (double)model->window.reach;
    return (Refinement){
        all.tilt / all.bend / 4 + (double)least / 2, sqrt(misfit * repeats / curvature) / 2,
        all.wide_bend / (sqrt(repeats) * chance_bend(model, costs, all.tilt / all.bend))};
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
    CenterModel model = {profiles, .window = {room - margin, .length = length}};
    model.window.degree = degree > 0 ? (int)max64(lround(degree * share), 1) : 0;
    // Higher frequencies no longer correlate across the gap.
    model.frequencies = max64((int64_t)((double)length / fmax(2, 1.5 * radius * seams->gap)), 3);
    const Walk walk = {&model, doubled, margin,
                       allocate((2 * margin + 3) * model.frequencies, sizeof(double), error)};
    const bool ok = walk.surprises && center_model_fit(&model, doubled, radius, error);
    if (ok) {
        *refinement = descend(&walk);
    }
    center_model_release(&model);
    free(walk.surprises);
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
