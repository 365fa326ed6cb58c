// A preview of a scan that grows: three orthogonal slices from its latest half turn, or full turn
// in a cone. Each update adds the new views and subtracts those that have become too old.
#pragma once

#include "lib/recon/filter_response.h"
#include "lib/scan/scan.h"

// Starts zeroed, and lasts from plan to plan.
typedef struct {
    Tensor sums, shown; // (3, side, side)
    Range views;        // in the sums
    uint64_t basis;     // a digest of all that the sums were made from
} Orthoslices;

// Adds the passes that bring the slices up to date, unless they are. The scan has its line
// integrals planned, with one centre and no step that needs all views. If a pass fails, the next
// update starts afresh.
bool orthoslices_plan(Orthoslices *slices, Scan *scan, FilterKind filter, double cutoff,
                      bool *changes, Error *error);
void orthoslices_release(Orthoslices *slices);
// The angle in radians that the views have turned through, with the last one's step.
double angles_travelled(const double *angles, int64_t count);
