#include "lib/solve/tracker.h"

#include "lib/base/system.h"
#include "lib/solve/slice_values.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FOLD 64
#define LONGEST_INTERVAL 8 // iterations between polls
#define POLL_SECONDS 0.25  // the time between polls, if iterations are slow

static int64_t sums_per_slice(Space space) {
    return launch_lines(NULL, NULL, NULL, space.cuts, space_plane(space)).groups[0];
}

static int64_t sums_bytes(Space domain, Space range) {
    return TOTAL_COUNT * max64(packed_bytes(domain.packing, sums_per_slice(domain)),
                               packed_bytes(range.packing, sums_per_slice(range)));
}

int64_t tracker_bytes(Space domain, Space range) {
    // The last term also covers a solver's own few values for each slice.
    return 2 * sums_bytes(domain, range) + packed_bytes(domain.packing, 32) + 4 * KIB;
}

bool tracker_begin(Tracker *tracker, const Problem *problem, Workspace *workspace, Error *error) {
    const Packing packing = problem->domain.packing;
    *tracker = (Tracker){
        .problem = problem,
        .planes = packing_planes(packing),
        .sums = {workspace_take(workspace, sums_bytes(problem->domain, problem->range)),
                 workspace_take(workspace, sums_bytes(problem->domain, problem->range))},
        .totals = workspace_take(workspace, packed_bytes(packing, TOTAL_COUNT)),
        .active = workspace_take(workspace, packed_bytes(packing, 1)),
        .weights = slice_values_upload(workspace, packing, problem->weights),
        .negligible = slice_values_upload(workspace, packing, problem->negligible),
        .memory = workspace_take(workspace, packed_bytes(packing, 2)),
        .objectives = workspace_take(workspace, packed_bytes(packing, LONGEST_INTERVAL)),
        .interval = 1,
        .polled_at = system_seconds(),
    };
    if (max64(space_plane(problem->domain), space_plane(problem->range)) > INT32_MAX - KIB) {
        return FAIL(error, ERROR_TOO_LARGE,
                    "A solver takes at most 2^29 pixels or samples a slice.");
    }
    return !workspace->failed &&
           (tracker->readback =
                allocate(LONGEST_INTERVAL * tracker->planes, sizeof *tracker->readback, error)) &&
           (tracker->last = allocate(tracker->planes, sizeof *tracker->last, error)) &&
           buffer_fill(tracker->active, 1, range_of(0, tracker->planes), error);
}

void tracker_release(Tracker *tracker) {
    free(tracker->readback);
    free(tracker->last);
}

// If the range has fewer planes than the domain, its totals go in the domain's first planes.
bool tracker_collect_sums(const Tracker *tracker, Space space, int64_t count, Total first,
                          Total last, Error *error) {
    const ShortText options = packing_options(space.packing, "");
    const int64_t parts = packing_parts(space.packing);
    const int64_t per_total = tracker->problem->domain.packing.groups * parts;
    bool ok = true;
    bool is_last = false;
    for (int side = 0; ok && !is_last; side = !side) {
        const int64_t folded = divide_up(count, FOLD);
        const Launch launch =
            launch_lines("solve/tracker.cl", "fold", options.text,
                         (last - first + 1) * space.packing.groups, folded * parts);
        is_last = count <= FOLD;
        ok =
            LAUNCH(tracker->totals->device, &launch, error,
                   ARG_BUFFER(is_last ? tracker->totals : tracker->sums[!side]),
                   ARG_LONG(is_last ? first * per_total : 0), ARG_LONG(is_last ? per_total : parts),
                   ARG_INT(is_last ? parts : TOTAL_COUNT * parts), ARG_BUFFER(tracker->sums[side]),
                   ARG_INT(count), ARG_INT(space.packing.groups));
        count = folded;
    }
    return ok;
}

bool tracker_collect(const Tracker *tracker, Space space, Total first, Total last, Error *error) {
    return tracker_collect_sums(tracker, space, sums_per_slice(space), first, last, error);
}

// Adds one iteration to the history. Returns the objective summed over all slices.
static double record(Tracker *tracker, int64_t iteration, const float *objectives, bool *finite) {
    const Problem *problem = tracker->problem;
    double total = 0;
    bool any = false;
    for (int64_t slice = 0; slice < problem->domain.packing.slices; slice++) {
        const double scale = problem->units ? pow(problem->units[slice], 2) : 1;
        const bool took_part = objectives[slice] != -1;
        const bool counts = slice >= problem->counted.start &&
                            slice < problem->counted.start + problem->counted.count;
        tracker->last[slice] = took_part ? scale * objectives[slice] : tracker->last[slice];
        *finite = *finite && isfinite(objectives[slice]);
        any = any || took_part;
        total += tracker->last[slice];
        if (problem->history && counts) {
            problem->history->values[iteration] += tracker->last[slice];
        }
    }
    if (problem->history && any) {
        problem->history->count = max64(problem->history->count, iteration + 1);
    }
    return total;
}

static bool poll_device(Tracker *tracker, Error *error) {
    const Problem *problem = tracker->problem;
    const int64_t rows = tracker->done - tracker->polled;
    const int64_t row_bytes = tracker->planes * (int64_t)sizeof *tracker->readback;
    bool finite = true;
    if (!buffer_read(tracker->objectives, tracker->readback, rows * row_bytes, error)) {
        return false;
    }
    for (int64_t row = 0; row < rows; row++) {
        trend_add(&tracker->trend, record(tracker, tracker->polled + row,
                                          tracker->readback + row * tracker->planes, &finite));
    }
    if (problem->monitor.follow) {
        problem->monitor.follow(problem->monitor.context, &tracker->trend, tracker->polled == 0);
    }
    if (!buffer_read(tracker->active, tracker->readback, row_bytes, error)) {
        return false;
    }
    tracker->converged = true;
    for (int64_t slice = 0; slice < problem->domain.packing.slices; slice++) {
        tracker->converged = tracker->converged && tracker->readback[slice] == 0;
        tracker->readback[slice] = -1;
    }
    if (problem->history && !tracker_goes_on(tracker)) {
        problem->history->unfinished = problem->history->unfinished || !tracker->converged;
        for (int64_t iteration = tracker->done; iteration < problem->iterations; iteration++) {
            record(tracker, iteration, tracker->readback, &finite);
        }
    }
    const double now = system_seconds();
    tracker->interval = (int64_t)fmax(
        fmin(POLL_SECONDS * (double)rows / (now - tracker->polled_at), LONGEST_INTERVAL), 1);
    tracker->polled = tracker->done;
    tracker->polled_at = now;
    return (finite || FAIL(error, ERROR_INVALID_VALUE,
                           "The solver met NaN or infinity. Check the input, and any \"initial\", "
                           "for such values and for ones whose squares pass 1e38.")) &&
           monitor_step(&problem->monitor, (double)tracker->done / (double)problem->iterations,
                        error);
}

bool tracker_step(Tracker *tracker, Error *error) {
    const Problem *problem = tracker->problem;
    const ShortText options = packing_options(problem->domain.packing, "");
    const Launch launch =
        launch_lines("solve/tracker.cl", "judge", options.text, 1, tracker->planes);
    if (!LAUNCH(tracker->totals->device, &launch, error, ARG_BUFFER(tracker->active),
                ARG_BUFFER(tracker->memory), ARG_BUFFER(tracker->objectives),
                ARG_INT(tracker->done - tracker->polled), ARG_BUFFER(tracker->totals),
                ARG_INT(tracker->planes), ARG_INT(problem->domain.packing.slices),
                ARG_INT(problem->coupled), ARG_BUFFER(tracker->weights),
                ARG_FLOAT(problem->tolerance), ARG_BUFFER(tracker->negligible),
                ARG_FLOAT(problem->domain.per_slice))) {
        return false;
    }
    tracker->done++;
    return (tracker->done - tracker->polled < tracker->interval &&
            tracker->done < problem->iterations) ||
           poll_device(tracker, error);
}

void history_clear(History *history, int64_t iterations) {
    memset(history->values, 0, (size_t)iterations * sizeof *history->values);
    *history = (History){.values = history->values};
}

void history_warn_if_unfinished(const History *history, Warnings *warnings) {
    if (history->unfinished) {
        warnings_add(warnings,
                     "Some slices were still changing after %" PRId64
                     " iterations. Raise \"iterations\" to get nearer the minimiser.",
                     history->count);
    }
}
