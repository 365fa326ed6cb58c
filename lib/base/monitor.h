// A Monitor lets a long computation report progress, be cancelled, and pause for other jobs.
#pragma once

#include "lib/base/error.h"
#include "lib/base/trend.h"

// Only the thread that computes may offer a pause, and only while it holds no lock.
typedef enum {
    PAUSE_NONE,
    PAUSE_WITHIN_SLAB,
    PAUSE_BETWEEN_SLABS // when the most memory is free
} Pause;

// A zeroed monitor reports to no one and never stops.
typedef struct {
    bool (*report)(void *context, double fraction, Pause pause); // false asks for a stop
    void *context;
    double begin, span; // this work's share of the whole
    // Receives a solver's objective so far, on the thread that computes; may be NULL. `is_new` is
    // true for the first report of each solve.
    void (*follow)(void *context, const Trend *trend, bool is_new);
} Monitor;

// The monitor for the part of the work from fraction `begin` to `end`.
static inline Monitor monitor_part(const Monitor *monitor, double begin, double end) {
    return (Monitor){monitor->report, monitor->context, monitor->begin + begin * monitor->span,
                     (end - begin) * monitor->span, monitor->follow};
}

// Reports progress and offers a pause, so other jobs may use the device before this returns.
static inline bool monitor_pause(const Monitor *monitor, double fraction, Pause pause,
                                 Error *error) {
    return !monitor->report ||
           monitor->report(monitor->context, monitor->begin + fraction * monitor->span, pause) ||
           FAIL(error, ERROR_CANCELLED, "The job was cancelled.");
}

static inline bool monitor_step(const Monitor *monitor, double fraction, Error *error) {
    return monitor_pause(monitor, fraction, PAUSE_NONE, error);
}
