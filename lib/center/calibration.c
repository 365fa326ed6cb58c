#include "lib/center/calibration.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/center/conjugates.h"
#include "lib/center/descent.h"
#include "lib/center/epipolar.h"

#include <stdlib.h>
#include <string.h>

#define DEGREE (M_PI / 180)
#define COARSEST_WIDTH 96
#define MOST_LEVELS 8
#define SMOOTHINGS 2
#define COARSE_PAIRS 6000
#define FINE_PAIRS 30000
#define COMPARED_PIXELS 150000 // in a frame, times the pairs of views in a group
#define NARROWEST_OVERLAP 2.0  // coarse columns to each side of the axis
#define VARIANCE_FLOOR 2e-3    // of the variance about the middle; it keeps air from matching air
#define TILT_STEP (2 * DEGREE)
#define TILT_STEPS 2 // to each side
#define LEAN_STEP (3 * DEGREE)
#define LEAN_STEPS 26
#define LEAST_LEAN (2 * DEGREE) // With less, rays are nearly conjugate.
#define CLEAR_LOSS 2            // A direction with so much more mismatch is given up.
#define REVERSAL 0.93           // The reverse direction must lessen the mismatch to this share.
#define NEARLY_A_TURN (330 * DEGREE)
#define SHORT_SCAN_DOUBT 1.5 // Its groups share a part of their errors, which their scatter hides.
#define AIR_SHARE 0.03       // of the highest line integral
#define MOST_MISMATCH_IN_AIR 1e-4
#define MOST_ERROR_IN_AIR (0.12 * DEGREE)
#define SURE_TILT (0.025 * DEGREE) // A full turn with a smaller error saves the time of the planes.
#define SAME_CENTER 0.1            // columns

// The sample and its halves, from the finest on.
typedef struct {
    FrameSample levels[MOST_LEVELS];
    int count;
} Pyramid;

static bool build_pyramid(Pyramid *pyramid, const FrameSample *sample, Error *error) {
    *pyramid = (Pyramid){.count = 1};
    pyramid->levels[0] = *sample;
    bool ok = true;
    for (FrameSample *last = pyramid->levels;
         ok && last->width > COARSEST_WIDTH && pyramid->count < MOST_LEVELS; last++) {
        ok = sample_halve(last, last->rows > 1, true, last + 1, error);
        pyramid->count++;
    }
    for (int i = 0; ok && i < pyramid->count; i++) {
        ok = sample_smooth(&pyramid->levels[i], SMOOTHINGS, error);
    }
    return ok;
}

static void release_pyramid(const Pyramid *pyramid) {
    for (int i = 1; i < pyramid->count; i++) {
        free(pyramid->levels[i].values);
    }
}

static void to_finer_level(BeamFit *fit) {
    fit->pose.values[POSE_CENTER] = 2 * fit->pose.values[POSE_CENTER] + 0.5;
}

// The best of some shares, and how far it stands out from the best beyond its own valley.
static int64_t find_valley(const double *shares, int64_t count, double *distinctness) {
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++) {
        best = shares[i] < shares[best] ? i : best;
    }
    const double rim = (shares[best] + 1) / 2;
    double rival = 1;
    for (int side = -1; side <= 1; side += 2) {
        bool is_beyond = false;
        for (int64_t i = best; i >= 0 && i < count; i += side) {
            is_beyond = is_beyond || shares[i] > rim;
            rival = is_beyond && i != best && shares[i] < shares[i - side] ? fmin(rival, shares[i])
                                                                           : rival;
        }
    }
    *distinctness = best == 0 || best == count - 1 ? 0 : fmax(1 - shares[best] / rival, 0);
    return best;
}

static bool search_centers(const FrameSample *sample, BeamFit *fit, Error *error) {
    const double middle = (double)(sample->width - 1) / 2;
    const int64_t count = max64((int64_t)(4 * (middle - NARROWEST_OVERLAP)), 1);
    double *shares = allocate(count, sizeof *shares, error);
    Conjugates pairs = {0};
    const bool ok =
        shares && conjugates_choose(&pairs, sample, &fit->pose, middle, COARSE_PAIRS, error);
    Pose pose = fit->pose;
    double least = INFINITY;
    double whole = 0;
    pose.values[POSE_CENTER] = middle;
    conjugates_share(&pairs, &pose, 0, &whole);
    const int steps = fit->wants_tilt ? TILT_STEPS : 0;
    for (int step = -steps; ok && step <= steps; step++) {
        double distinctness = 0;
        pose.values[POSE_TILT] = fit->wants_tilt ? step * TILT_STEP : pose.values[POSE_TILT];
        for (int64_t i = 0; i < count; i++) {
            pose.values[POSE_CENTER] = NARROWEST_OVERLAP + (double)i / 2;
            shares[i] = conjugates_share(&pairs, &pose, VARIANCE_FLOOR * whole, &(double){0});
        }
        const int64_t best = find_valley(shares, count, &distinctness);
        // A tilt that the frames do not show stays at zero.
        if (shares[best] * (1 + 0.02 * abs(step)) < least) {
            least = shares[best] * (1 + 0.02 * abs(step));
            fit->pose = pose;
            fit->pose.values[POSE_CENTER] = NARROWEST_OVERLAP + (double)best / 2;
            fit->distinctness = distinctness;
        }
    }
    conjugates_release(&pairs);
    free(shares);
    return ok;
}

static double turning_step(const FrameSample *sample, double lever) {
    return 0.5 / fmax(lever, (double)sample->rows * sample->orbit.row_pitch / 4);
}

// Gives the share of the variance that is left.
static bool refine_by_conjugates(const FrameSample *sample, BeamFit *fit, double *share,
                                 Error *error) {
    const double center = fit->pose.values[POSE_CENTER];
    const double reach = fmax(fmin(center, (double)sample->width - 1 - center) - 1.5, 0.5);
    Conjugates pairs;
    const bool ok = conjugates_choose(&pairs, sample, &fit->pose, reach, FINE_PAIRS, error);
    const Mismatch mismatch = {
        conjugates_mismatch, &pairs, {0.5, fit->wants_tilt ? turning_step(sample, reach / 2) : 0}};
    for (int round = 0; ok && round < 2; round++) {
        conjugates_weigh(&pairs, &fit->pose);
        mismatch_descend(&mismatch, &fit->pose, fit->errors);
    }
    *share = conjugates_share(&pairs, &fit->pose, 0, &(double){0});
    fit->is_contradicted = conjugates_contradict(&pairs, &fit->pose);
    conjugates_release(&pairs);
    return ok;
}

static double descend_by_planes(const FrameSample *sample, double air, BeamFit *fit) {
    const double step = turning_step(sample, (double)sample->width / 4);
    const ViewPairs pairs = {sample,
                             (int)clamp64(COMPARED_PIXELS / (sample->rows * sample->width), 4, 16),
                             air, fabs(fit->pose.values[POSE_LEAN]) < LEAST_LEAN};
    const Mismatch mismatch = {
        epipolar_mismatch, &pairs, {0.5, fit->wants_tilt ? step : 0, fit->wants_lean ? step : 0}};
    mismatch_descend(&mismatch, &fit->pose, fit->errors);
    return mismatch_at(&mismatch, &fit->pose);
}

static bool refine_by_planes(const FrameSample *detail, BeamFit *fit, double *share, Error *error) {
    (void)error;
    *share = descend_by_planes(detail, INFINITY, fit);
    return true;
}

// In a full upright turn, the errors of rays that are only nearly conjugate cancel.
static bool is_full_and_upright(const FrameSample *sample, const Pose *pose) {
    double least = INFINITY;
    double most = -INFINITY;
    for (int64_t view = 0; view < sample->views; view++) {
        least = fmin(least, sample->angles[view]);
        most = fmax(most, sample->angles[view]);
    }
    return most - least > NEARLY_A_TURN && fabs(pose->values[POSE_LEAN]) < LEAST_LEAN;
}

// Planes agree exactly if the sample has air beside it. The tilt and the lean that they give are
// taken only if they do agree, and about the same centre.
static void refine_in_air(const FrameSample *sample, BeamFit *fit) {
    if (!(fit->wants_tilt || fit->wants_lean) ||
        (is_full_and_upright(sample, &fit->pose) && fit->errors[POSE_TILT] < SURE_TILT)) {
        return;
    }
    double highest = 0;
    for (int64_t i = 0; i < sample->views * sample->rows * sample->width; i++) {
        highest = fmax(highest, sample->values[i]);
    }
    BeamFit exact = *fit;
    const double share = descend_by_planes(sample, AIR_SHARE * highest, &exact);
    if (share < MOST_MISMATCH_IN_AIR &&
        fabs(exact.pose.values[POSE_CENTER] - fit->pose.values[POSE_CENTER]) < SAME_CENTER &&
        fmax(exact.errors[POSE_TILT], exact.errors[POSE_LEAN]) < MOST_ERROR_IN_AIR) {
        for (int i = POSE_TILT; i <= POSE_LEAN; i++) {
            fit->pose.values[i] = exact.pose.values[i];
            fit->errors[i] = exact.errors[i];
        }
    }
}

typedef bool (*Refiner)(const FrameSample *sample, BeamFit *fit, double *share, Error *error);

// `fits` are for the given direction and for its reverse. The better one ends up first.
static bool refine_both(const Pyramid *pyramid, Refiner refine, BeamFit fits[2], Error *error) {
    double shares[2] = {0, fits->wants_direction ? 0 : INFINITY};
    bool ok = true;
    for (int level = pyramid->count - 1; ok && level >= 0; level--) {
        for (int i = 0; ok && i < 2; i++) {
            if (level < pyramid->count - 1) {
                to_finer_level(&fits[i]);
            }
            ok = isinf(shares[i]) || refine(&pyramid->levels[level], &fits[i], &shares[i], error);
        }
        const int worse = shares[1] > shares[0];
        shares[worse] = shares[worse] > CLEAR_LOSS * shares[!worse] ? INFINITY : shares[worse];
    }
    fits[0] = fits[shares[1] < REVERSAL * shares[0]];
    return ok;
}

static bool fit_upright(const Pyramid *pyramid, BeamFit *fit, Error *error) {
    const FrameSample *coarsest = &pyramid->levels[pyramid->count - 1];
    BeamFit fits[] = {*fit, *fit};
    fits[1].pose.direction *= -1;
    const bool ok = search_centers(coarsest, &fits[0], error) &&
                    (!fit->wants_direction || search_centers(coarsest, &fits[1], error)) &&
                    refine_both(pyramid, refine_by_conjugates, fits, error);
    *fit = fits[0];
    fit->errors[POSE_TILT] *= is_full_and_upright(coarsest, &fit->pose) ? 1 : SHORT_SCAN_DOUBT;
    return ok;
}

// The mean frame of a full turn is its own mirror image, whatever the lean. So it can stand for two
// opposite views of a parallel beam.
static bool fit_mean_frame(const FrameSample *sample, bool searches, BeamFit *fit, Error *error) {
    static const double OPPOSITE[] = {0, M_PI / 2, M_PI, 1.5 * M_PI};
    const int64_t pixels = sample->rows * sample->width;
    FrameSample mean = {
        allocate(4 * pixels, sizeof(float), error),
        4,
        sample->rows,
        sample->width,
        OPPOSITE,
        .orbit = {.center_row = sample->orbit.center_row, .row_pitch = sample->orbit.row_pitch}};
    for (int64_t i = 0; mean.values && i < sample->views * pixels; i++) {
        mean.values[i % pixels] += sample->values[i] / (float)sample->views;
    }
    for (int64_t view = 1; mean.values && view < mean.views; view++) {
        memcpy(sample_frame(&mean, view), mean.values, (size_t)pixels * sizeof(float));
    }
    const bool ok = mean.values && (!searches || search_centers(&mean, fit, error)) &&
                    refine_by_conjugates(&mean, fit, &(double){0}, error);
    free(mean.values);
    return ok;
}

static void search_leans(const FrameSample *sample, BeamFit *fit) {
    const Mismatch mismatch = {epipolar_mismatch,
                               .state = &(ViewPairs){sample, 2, .air = INFINITY}};
    double shares[2 * LEAN_STEPS + 1];
    Pose pose = fit->pose;
    for (int i = 0; i <= 2 * LEAN_STEPS; i++) {
        pose.values[POSE_LEAN] = (i - LEAN_STEPS) * LEAN_STEP;
        shares[i] = mismatch_at(&mismatch, &pose);
    }
    fit->pose.values[POSE_LEAN] =
        (double)(find_valley(shares, COUNT_OF(shares), &fit->distinctness) - LEAN_STEPS) *
        LEAN_STEP;
}

// This works on a copy, since the frames are needed again if the axis turns out to be upright.
static bool fit_leaning(const Pyramid *pyramid, BeamFit *fit, Error *error) {
    Pyramid detail = *pyramid;
    const FrameSample *coarsest = &detail.levels[detail.count - 1];
    bool ok = fit_mean_frame(coarsest, true, fit, error);
    for (int i = 0; i < detail.count; i++) {
        FrameSample *level = &detail.levels[i];
        const int64_t count = level->views * level->rows * level->width;
        level->values = ok ? allocate(count, sizeof(float), error) : NULL;
        ok = level->values &&
             memcpy(level->values, pyramid->levels[i].values, (size_t)count * sizeof(float)) &&
             sample_keep_detail(level, error);
    }
    BeamFit fits[] = {*fit, *fit};
    fits[1].pose.direction *= -1;
    for (int i = 0; ok && fit->wants_lean && i <= fit->wants_direction; i++) {
        search_leans(coarsest, &fits[i]);
    }
    ok = ok && refine_both(&detail, refine_by_planes, fits, error);
    *fit = fits[0];
    // The mean frame often shows the tilt better. Its groups repeat each other, which halves its
    // errors.
    ok = ok && fit_mean_frame(pyramid->levels, false, &fits[0], error);
    if (fit->wants_tilt && 2 * fits->errors[POSE_TILT] < fit->errors[POSE_TILT]) {
        fit->pose.values[POSE_TILT] = fits->pose.values[POSE_TILT];
        fit->errors[POSE_TILT] = 2 * fits->errors[POSE_TILT];
    }
    fit->is_contradicted = false;
    // Detail matches far less well than conjugate rays do, and still tells the pose.
    fit->distinctness = fit->wants_lean ? sqrt(fit->distinctness) : fit->distinctness;
    release_pyramid(&detail);
    free(detail.levels[0].values);
    return ok;
}

bool beam_calibrate(const FrameSample *sample, BeamFit *fit, Error *error) {
    const BeamFit start = *fit;
    Pyramid pyramid;
    bool ok = build_pyramid(&pyramid, sample, error) &&
              (!(fit->wants_lean || fabs(fit->pose.values[POSE_LEAN]) >= LEAST_LEAN) ||
               fit_leaning(&pyramid, fit, error));
    if (ok && fabs(fit->pose.values[POSE_LEAN]) < LEAST_LEAN) {
        const BeamFit leaning = *fit;
        *fit = start;
        ok = fit_upright(&pyramid, fit, error);
        fit->pose.values[POSE_LEAN] = leaning.pose.values[POSE_LEAN];
        fit->errors[POSE_LEAN] = leaning.errors[POSE_LEAN];
    }
    if (ok) {
        refine_in_air(pyramid.levels, fit);
    }
    release_pyramid(&pyramid);
    return ok;
}
