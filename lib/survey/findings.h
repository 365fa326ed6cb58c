// What a survey of a scan's data has found, on top of what the user and the file state. The
// findings outlast the plan, because some of them call for a new one.
#pragma once

#include "lib/survey/edges.h"
#include "lib/survey/turns.h"

typedef struct Findings {
    bool is_surveyed;
    Turn turn; // of a scan that has no angles
    Extent extent;
    double center,
        confidence; // The centre is that of the middle row, or NAN if it was not searched for.
    double tilt_deg;
    bool is_half_acquisition, corrects_flux;
    // For each view. Both lie in the same allocation.
    double *air; // the line integral to take off
    bool *is_skipped;
} Findings;
