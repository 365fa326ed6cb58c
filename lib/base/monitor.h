// How long work reports its progress and learns that it should stop.
#pragma once

#include "lib/base/error.h"

// A zeroed monitor reports to no one and never stops.
typedef struct {
    bool (*report)(void *context, double fraction); // false asks for a stop
    void *context;
    double begin, span; // this work's share of the whole
} Monitor;

// The monitor for the part of the work from fraction `begin` to `end`.
static inline Monitor monitor_part(const Monitor *monitor, double begin, double end) {
    return (Monitor){monitor->report, monitor->context, monitor->begin + begin * monitor->span,
                     (end - begin) * monitor->span};
}

static inline bool monitor_step(const Monitor *monitor, double fraction, Error *error) {
    return !monitor->report ||
           monitor->report(monitor->context, monitor->begin + fraction * monitor->span) ||
           FAIL(error, ERROR_CANCELLED, "The job was cancelled.");
}
