// Finding the centre, the tilt and the direction of a cone beam, and the lean of laminography. A
// coarse search over all centres is refined on ever finer copies of the frames.
#pragma once

#include "lib/center/frame_sample.h"

typedef struct {
    Pose pose; // The centre is always searched for. The rest is kept unless it is wanted.
    bool wants_tilt, wants_lean, wants_direction;

    double errors[POSE_COUNT]; // standard errors
    // From 0 to 1: how much better the frames match at this pose than at any other that is not
    // near.
    double distinctness;
    bool is_contradicted; // Rays that should be conjugate are unrelated, even at the best pose.
} BeamFit;

// The sample needs at least three views. Its values are changed.
bool beam_calibrate(const FrameSample *sample, BeamFit *fit, Error *error);
