// Newton's method on a mismatch, for the few numbers of a pose.
#pragma once

#include "lib/center/frame_sample.h"

typedef struct {
    // Adds to `groups`, which start at zero.
    void (*measure)(const void *state, const Pose *pose, double groups[MISMATCH_GROUPS]);
    const void *state;
    // For each number, a change that moves the frames by about half a pixel; or 0 if it is fixed.
    double steps[POSE_COUNT];
} Mismatch;

double mismatch_at(const Mismatch *mismatch, const Pose *pose);
// Moves the pose to the nearest minimum. The standard errors are infinite if there is none.
void mismatch_descend(const Mismatch *mismatch, Pose *pose, double errors[POSE_COUNT]);
