// A Monitor lets a long computation report progress and be cancelled, from any thread.
#pragma once

#include "lib/base/error.h"
#include "lib/base/trend.h"

// A zeroed monitor reports to no one and never stops.
typedef struct {
    bool (*report)(void *context, double fraction); // false asks for a stop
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

static inline bool monitor_step(const Monitor *monitor, double fraction, Error *error) {
    return !monitor->report ||
           monitor->report(monitor->context, monitor->begin + fraction * monitor->span) ||
           FAIL(error, ERROR_CANCELLED, "The job was cancelled.");
}
