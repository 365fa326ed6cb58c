#include "lib/center/conjugates.h"

#include "lib/base/numbers.h"
#include "lib/base/sorting.h"
#include "lib/base/system.h"

#include <stdlib.h>

#define TRIES_FOR_A_PAIR 40 // Few rays of a short scan have a conjugate.
#define WIDEST_STEP 3       // usual steps, between two views that are interpolated
#define FEWEST_PAIRS 100
#define FEWEST_ROWS 8
#define HEIGHT_BANDS 8
#define TILT_ROOM 0.025   // radians
#define PARTING_SHARE 0.2 // of the width: how far from their crossing two rays are compared
#define EXACT_LEVELS 5    // to each side
#define MIDDLE_LEVEL (CONJUGATE_LEVELS / 2)

typedef struct {
    double angle; // first, for compare_doubles
    int64_t view;
} PlacedView;

// The views in the order of their directed angles. On a circle those are within one turn.
typedef struct {
    PlacedView *views;
    int64_t count;
    bool is_circle;
    double step;
    double beyond; // An angle may lie so many steps from the last view on its side.
} Trajectory;

static double folded(const Trajectory *path, double angle) {
    return path->is_circle ? angle - 2 * M_PI * floor(angle / (2 * M_PI)) : angle;
}

static bool trace_path(Trajectory *path, const FrameSample *sample, int direction, Error *error) {
    *path = (Trajectory){allocate(sample->views, sizeof(PlacedView), error), sample->views,
                         .is_circle = sample->orbit.rise == 0};
    double *steps = path->views ? allocate(sample->views, sizeof *steps, error) : NULL;
    if (!steps) {
        return false;
    }
    for (int64_t i = 0; i < path->count; i++) {
        path->views[i] = (PlacedView){folded(path, direction * sample->angles[i]), i};
    }
    qsort(path->views, (size_t)path->count, sizeof *path->views, compare_doubles);
    for (int64_t i = 1; i < path->count; i++) {
        steps[i - 1] = path->views[i].angle - path->views[i - 1].angle;
    }
    path->step = quantile_of(steps, path->count - 1, 0.75);
    free(steps);
    return true;
}

// The index may be up to a turn before or after the list. On a helix there is nothing there.
static PlacedView view_at(const Trajectory *path, int64_t index) {
    const int64_t turns = index < 0 ? -1 : index >= path->count;
    const PlacedView view = path->views[index - turns * path->count];
    return (PlacedView){view.angle + (double)turns * (path->is_circle ? 2 * M_PI : 1e9), view.view};
}

// Finds the two views to interpolate between, or to extrapolate from.
static bool find_views(const Trajectory *path, double angle, RayPair *pair) {
    angle = folded(path, angle);
    int64_t after = 0;
    for (int64_t end = path->count; after < end;) {
        const int64_t middle = (after + end) / 2;
        after = path->views[middle].angle < angle ? middle + 1 : after;
        end = path->views[middle].angle < angle ? end : middle;
    }
    if (view_at(path, after).angle - view_at(path, after - 1).angle > WIDEST_STEP * path->step) {
        after +=
            view_at(path, after).angle - angle < angle - view_at(path, after - 1).angle ? 1 : -1;
    }
    const PlacedView low = view_at(path, after - 1);
    const PlacedView high = view_at(path, after);
    const double share = (angle - low.angle) / (high.angle - low.angle);
    pair->others[0] = (int32_t)low.view;
    pair->others[1] = (int32_t)high.view;
    pair->share = (float)share;
    return high.angle - low.angle <= WIDEST_STEP * path->step &&
           fabs(share - 0.5) <= 0.5 + path->beyond;
}

// The pairs crowd where they are exact, and near the axis, where a narrow overlap lies. Their
// places between the pixels are even, so that interpolation favours no centre.
static bool make_pair(const FrameSample *sample, const Trajectory *path, double reach, double tilt,
                      int64_t index, RayPair *pair) {
    const Orbit *orbit = &sample->orbit;
    const int64_t place = (int64_t)(spread_evenly(index, 0) * (double)path->count);
    const double side = 2 * spread_evenly(index, 1) - 1;
    const int level = (int)(spread_evenly(index, 2) * CONJUGATE_LEVELS);
    const double across = reach * side * (0.4 + 0.6 * fabs(side));
    const double fan = atan(across * orbit->spread);
    const double later = (index % 2 ? M_PI : -M_PI) + 2 * fan;
    const double climb = orbit->rise * later / pow(cos(fan), 2);
    const double edges[] = {-orbit->center_row * orbit->row_pitch,
                            ((double)sample->rows - 1 - orbit->center_row) * orbit->row_pitch};
    const int middle = MIDDLE_LEVEL;
    const double height = (double)(level - middle) / middle;
    const double up = sample->rows == 1 ? edges[0]
                                        : height * fabs(height) * fabs(edges[height > 0]) +
                                              (spread_evenly(index, 3) - 0.5) * orbit->row_pitch;
    *pair = (RayPair){(int32_t)path->views[place].view, .level = level, .across = (float)across,
                      .up = {(float)(up + climb / 2), (float)(up - climb / 2)}};
    // Smoothing has spoilt the outermost rows.
    const double slack =
        sample->rows < FEWEST_ROWS ? orbit->row_pitch / 2 : -orbit->row_pitch - tilt * fabs(across);
    return up - fabs(climb) / 2 >= edges[0] - slack && up + fabs(climb) / 2 <= edges[1] + slack &&
           find_views(path, path->views[place].angle + later, pair);
}

// A line and its conjugate sort together, by view and column.
static int compare_pairs(const void *a, const void *b) {
    const RayPair *pairs[] = {a, b};
    double keys[2];
    for (int i = 0; i < 2; i++) {
        keys[i] = 1e6 * fmin(pairs[i]->view, pairs[i]->others[0]) + pairs[i]->across;
    }
    return compare_doubles(keys, keys + 1);
}

bool conjugates_choose(Conjugates *self, const FrameSample *sample, const Pose *pose, double reach,
                       int64_t most, Error *error) {
    Trajectory path = {0};
    *self = (Conjugates){sample, .pairs = allocate(most, sizeof(RayPair), error)};
    const bool ok = self->pairs && trace_path(&path, sample, pose->direction, error);
    int64_t tries = 0;
    // Half a turn with a far source has only its two ends, which are a step short of opposite.
    for (int round = 0; ok && round < 2 && self->count < most / 10; round++) {
        path.beyond = round * 1.1;
        self->count = 0;
        for (tries = 0; tries < TRIES_FOR_A_PAIR * most && self->count < most; tries++) {
            self->count +=
                make_pair(sample, &path, reach, fabs(pose->values[POSE_TILT]) + TILT_ROOM, tries,
                          &self->pairs[self->count]);
        }
    }
    if (ok) {
        qsort(self->pairs, (size_t)self->count, sizeof *self->pairs, compare_pairs);
    }
    // Few rays of a short scan have a conjugate, and those views all show the same features. Only
    // groups of different heights then err independently.
    const int bands =
        sample->rows >= CONJUGATE_LEVELS && tries > 2 * self->count ? HEIGHT_BANDS : 1;
    for (int64_t i = 0; ok && i < self->count; i++) {
        self->pairs[i].group = (int32_t)(i * (MISMATCH_GROUPS / bands) / self->count * bands +
                                         self->pairs[i].level * bands / CONJUGATE_LEVELS);
    }
    free(path.views);
    return ok;
}

void conjugates_release(Conjugates *self) {
    free(self->pairs);
    self->pairs = NULL;
}

typedef struct {
    const FrameSample *sample;
    double center, cosine, sine;
} Detector;

static Detector detector_at(const Conjugates *self, const Pose *pose) {
    return (Detector){self->sample, pose->values[POSE_CENTER], cos(pose->values[POSE_TILT]),
                      sin(pose->values[POSE_TILT])};
}

static double read_ray(const Detector *detector, int64_t view, double across, double up) {
    const Orbit *orbit = &detector->sample->orbit;
    return sample_at(detector->sample, view,
                     orbit->center_row +
                         (up * detector->cosine - across * detector->sine) / orbit->row_pitch,
                     detector->center + across * detector->cosine + up * detector->sine);
}

static void read_pair(const Detector *detector, const RayPair *pair, double values[2]) {
    values[0] = read_ray(detector, pair->view, pair->across, pair->up[0]);
    values[1] =
        (1 - pair->share) * read_ray(detector, pair->others[0], -pair->across, pair->up[1]) +
        pair->share * read_ray(detector, pair->others[1], -pair->across, pair->up[1]);
}

static double room_at(const Conjugates *self, const Pose *pose) {
    return fmin(pose->values[POSE_CENTER],
                (double)self->sample->width - 1 - pose->values[POSE_CENTER]);
}

typedef struct {
    double count, sum, squares, mismatch;
} LevelSums;

static void sum_levels(const Conjugates *self, const Pose *pose,
                       LevelSums levels[CONJUGATE_LEVELS]) {
    const Detector detector = detector_at(self, pose);
    const double room = room_at(self, pose);
    for (const RayPair *pair = self->pairs; pair < self->pairs + self->count; pair++) {
        if (fabsf(pair->across) <= room) {
            double values[2];
            LevelSums *sums = &levels[pair->level];
            read_pair(&detector, pair, values);
            *sums = (LevelSums){sums->count + 1, sums->sum + values[0] + values[1],
                                sums->squares + values[0] * values[0] + values[1] * values[1],
                                sums->mismatch + pow(values[0] - values[1], 2)};
        }
    }
}

// What changes only with the height matches about any centre, so each level's mean is left out.
double conjugates_share(const Conjugates *self, const Pose *pose, double floor, double *variance) {
    LevelSums levels[CONJUGATE_LEVELS] = {0};
    LevelSums all = {0};
    sum_levels(self, pose, levels);
    for (const LevelSums *sums = levels; sums < levels + CONJUGATE_LEVELS; sums++) {
        all.count += sums->count;
        all.squares +=
            sums->count > 0 ? sums->squares - sums->sum * sums->sum / (2 * sums->count) : 0;
        all.mismatch += sums->mismatch;
    }
    *variance = all.count > 0 ? all.squares / all.count : 0;
    return all.count >= FEWEST_PAIRS && *variance + floor > 0
               ? (all.mismatch / all.count + floor) / (*variance + floor)
               : 1;
}

// What the two rays may differ by because they part, where the sample changes with the height.
static double parting_error(const Detector *detector, RayPair pair) {
    const FrameSample *sample = detector->sample;
    const double parting =
        (pair.up[0] + pair.up[1]) * sample->orbit.spread * PARTING_SHARE * (double)sample->width;
    double slope = 0;
    for (int side = -1; side <= 1; side += 2) {
        RayPair moved = pair;
        double values[2];
        moved.up[0] += (float)side;
        moved.up[1] += (float)side;
        read_pair(detector, &moved, values);
        slope += side * (values[0] + values[1]) / 4;
    }
    return parting * slope;
}

void conjugates_weigh(Conjugates *self, const Pose *pose) {
    LevelSums levels[CONJUGATE_LEVELS] = {0};
    double mean = 1e-30;
    sum_levels(self, pose, levels);
    for (int level = 0; level < CONJUGATE_LEVELS; level++) {
        levels[level].mismatch /= fmax(levels[level].count, 1);
        mean += levels[level].mismatch / CONJUGATE_LEVELS;
    }
    const Detector detector = detector_at(self, pose);
    for (RayPair *pair = self->pairs; pair < self->pairs + self->count; pair++) {
        pair->weight = (float)(mean / (levels[pair->level].mismatch + 0.1 * mean +
                                       pow(parting_error(&detector, *pair), 2)));
    }
}

void conjugates_mismatch(const void *state, const Pose *pose, double groups[MISMATCH_GROUPS]) {
    const Conjugates *self = state;
    const Detector detector = detector_at(self, pose);
    for (const RayPair *pair = self->pairs; pair < self->pairs + self->count; pair++) {
        double values[2];
        read_pair(&detector, pair, values);
        groups[pair->group] += pair->weight * pow(values[0] - values[1], 2) / (double)self->count;
    }
}

// What stands still, such as the outline of a round sample, matches with any angles. So only what
// changes from view to view counts: each ray is also compared with itself in other views.
bool conjugates_contradict(const Conjugates *self, const Pose *pose) {
    const Detector detector = detector_at(self, pose);
    const int64_t views = self->sample->views;
    double conjugate = 0;
    double near = 0;
    double far = 0;
    for (int64_t i = 0; i < self->count; i++) {
        const RayPair *pair = &self->pairs[i];
        if (abs(pair->level - MIDDLE_LEVEL) <= EXACT_LEVELS) {
            double values[2];
            read_pair(&detector, pair, values);
            conjugate += pow(values[0] - values[1], 2);
            near += pow(values[0] - read_ray(&detector, pair->view + (pair->view ? -1 : 1),
                                             pair->across, pair->up[0]),
                        2);
            far +=
                pow(values[0] - read_ray(&detector, (int64_t)(spread_evenly(i, 0) * (double)views),
                                         pair->across, pair->up[0]),
                    2);
        }
    }
    return far > 3 * near && conjugate > 0.5 * far + 2 * near;
}
