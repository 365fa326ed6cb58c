// Laminography has no conjugate rays. But any plane through two sources cuts each of their frames
// in a line, and both lines add up the same plane of the sample, if they cross all of it. So either
// the lines must end in air, or the frames must hold only their detail.
#pragma once

#include "lib/center/frame_sample.h"

typedef struct {
    const FrameSample *sample;
    int pairs;  // of views, in each group
    double air; // A plane is left out if one of its lines ends above this value.
    bool is_upright;
} ViewPairs;

// The mismatch of those sums as a share of their squares, by groups: 0 in all for a perfect match,
// and about 1 for none. The state is a ViewPairs.
void epipolar_mismatch(const void *state, const Pose *pose, double groups[MISMATCH_GROUPS]);
