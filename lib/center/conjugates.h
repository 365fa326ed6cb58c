// Conjugate rays. The ray at the fan angle g from the source at the angle t runs along the same
// line as the ray at -g from t + 180 degrees + 2 g. That is exact for a line through both sources.
// Above and below it, the two rays cross in the middle of the line, and agree nearly.
#pragma once

#include "lib/center/frame_sample.h"

#define CONJUGATE_LEVELS 25 // The pairs lie at so many heights above the line through the sources.

typedef struct {
    int32_t view, others[2], level, group;
    float share;  // of the second of the other views
    float across; // The other ray is as far to the other side.
    float up[2];
    float weight;
} RayPair;

typedef struct {
    const FrameSample *sample;
    RayPair *pairs;
    int64_t count;
} Conjugates;

// Spreads at most `most` pairs evenly, up to `reach` columns from the axis. They stay within the
// rows for tilts near the pose's. Release them even if this fails.
bool conjugates_choose(Conjugates *self, const FrameSample *sample, const Pose *pose, double reach,
                       int64_t most, Error *error);
void conjugates_release(Conjugates *self);

// The mismatch as a share of the rays' variance, of the pairs that are on the detector. It is 0 for
// a perfect match, and about 1 for none. `floor` is added to the variance, which `variance` gets.
double conjugates_share(const Conjugates *self, const Pose *pose, double floor, double *variance);
// Weighs each pair by how well its level matches at the pose, and by how exact it can be.
// Call it before conjugates_mismatch.
void conjugates_weigh(Conjugates *self, const Pose *pose);
// The weighted mean square of the differences, by groups. The state is a Conjugates.
void conjugates_mismatch(const void *state, const Pose *pose, double groups[MISMATCH_GROUPS]);
// Whether the nearly exact pairs differ about as much as rays from unrelated views.
bool conjugates_contradict(const Conjugates *self, const Pose *pose);
