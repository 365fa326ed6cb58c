// The steps that a job repeats while it follows a scan, for follow.c alone. Each sees the scan as
// it is at that moment, and has a Following for its state.
#pragma once

#include "lib/live/orthoslices.h"
#include "lib/live/progress.h"
#include "server/engine/followed.h"

typedef struct {
    const char *preview; // the array's name, or NULL
    ScanProgress progress;
    bool has_progress; // The last look has come so far.
    Orthoslices slices;
    bool has_changed;        // The slices are not those that were published.
    double travelled;        // by the views, in half turns; less the fan angle of a cone
    bool needs_axis;         // The user has not given it.
    double center, tilt_deg; // The centre is NAN until it is found.
    int direction;
} Following;

// Notes the progress, keeps the new frames, and brings the slices up to date.
extern const Op LOOK_STEP;
// Finds the centre, the tilt and the direction, unless they are doubtful.
extern const Op AXIS_STEP;
