// What a survey of a scan's data has found, on top of what the user and the file state. The
// findings outlast the plan, because some of them call for a new one.
#pragma once

#include "lib/base/warnings.h"
#include "lib/prep/eigenflats.h"
#include "lib/prep/hardening.h"
#include "lib/survey/edges.h"
#include "lib/survey/turns.h"

typedef struct Findings {
    bool is_surveyed, is_aligned, has_eigenflats;
    Eigenflats eigenflats;
    Hardening hardening; // as it was fitted
    Turn turn;           // of a scan that has no angles
    Extent extent;
    double center,
        confidence; // The centre is that of the middle row, or NAN if it was not searched for.
    double tilt_deg, laminography_deg;
    int direction;
    bool is_half_acquisition, corrects_flux;
    double jitter;            // the deviation of the jumps, or 0 if they are not corrected
    double shift_uncertainty; // of an alignment, in pixels
    int64_t
        first_typical; // A time series takes its axis and its lambda from the views from here on.
    // For each view. All lie in the findings' own allocation.
    int64_t views;
    double *air;   // the line integral to take off
    double *jumps; // the columns by which the sample stands displaced, beyond the known shifts
    double *lifts; // and the rows
    double *flat_weights; // MOST_EIGENFLATS for each
    bool *is_skipped;
} Findings;

// Nothing is found yet, and all members are 0. free() the result.
Findings *findings_new(int64_t views, Error *error);
// The findings for some of the views. The lists are still those of `all`.
Findings findings_within(const Findings *all, int64_t first, int64_t count);
// Both have the same number of views.
void findings_copy(Findings *to, const Findings *from);
