// Tracks a solver's convergence. Sums, step lengths and the decision to stop all stay on the
// device. The host polls only every few iterations, to read the history and check for cancellation.
#pragma once

#include "lib/linop/vectors.h"
#include "lib/solve/parts.h"
#include "lib/solve/problem.h"

// Sums over a slice. The sums that one kernel produces must be neighbours in this list.
typedef enum {
    TOTAL_MISFIT,
    TOTAL_AUXILIARY,
    TOTAL_PENALTY,
    TOTAL_CHANGE,
    TOTAL_SIZE,
    TOTAL_COUNT
} Total;

typedef struct {
    const Problem *problem;
    int64_t planes;               // slices, with the lanes that pad their last group
    Buffer *sums[2];              // kernels write to the first; see add_to_sums
    Buffer *totals;               // (Total, plane)
    Buffer *active;               // 1 for each plane that still moves, else 0
    Buffer *weights, *negligible; // those of the problem
    Buffer *memory;               // the state of the kernel `judge`
    Buffer *objectives;           // (iteration since the last poll, plane)
    float *readback;              // the host's copy of `objectives`, or of `active`
    double *last;                 // each plane's last objective
    Trend trend;
    int64_t done, polled, interval;
    double polled_at;
    bool converged;
} Tracker;

// The buffers come from the workspace. Call tracker_release even if this fails.
bool tracker_begin(Tracker *tracker, const Problem *problem, Workspace *workspace, Error *error);
void tracker_release(Tracker *tracker);
int64_t tracker_bytes(Space domain, Space range);

// Finishes the sums that the last kernel left, into the totals from `first` to `last`.
bool tracker_collect(const Tracker *tracker, Space space, Total first, Total last, Error *error);
// The same for a kernel that left `count` sums for each slice. That must not be more than one for
// each 128 elements.
bool tracker_collect_sums(const Tracker *tracker, Space space, int64_t count, Total first,
                          Total last, Error *error);
// Ends an iteration. Call it after all of the iteration's totals are collected.
bool tracker_step(Tracker *tracker, Error *error);
static inline bool tracker_goes_on(const Tracker *tracker) {
    return !tracker->converged && tracker->done < tracker->problem->iterations;
}
