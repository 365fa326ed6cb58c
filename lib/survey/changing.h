// Judging the views of a time series, whose sample changes. `period` is the views in a volume.
#pragma once

#include "lib/array/shape.h"
#include "lib/survey/edges.h"

// The views are judged in stretches of a period each. The last one also takes what is left over.
static inline Range stretch_of(int64_t views, int64_t period, int64_t index) {
    const int64_t first = index * period;
    return range_of(first, first + 2 * period > views ? views - first : period);
}

// As skip_dark_views and skip_odd_views in bad_views.h, for what the first does not find without
// `is_steady`. Views are skipped only if they interrupt the series, and not if the change lasts.
// With NULL for the edges, only opaque obstacles are looked for. `spare` has room for two values,
// and `suspects` for one, for each view.
void skip_interruptions(const Overview *overview, int64_t period, const Edges *edges,
                        const double *air, bool *is_skipped, double *spare, bool *suspects);
// The first view of the stretch in which the sample is there and changes least. Of stretches that
// are about as good, this takes the earliest.
int64_t steadiest_stretch(const Overview *overview, int64_t period, const double *air,
                          const bool *is_skipped);
// The views from the first on that make a period, or more if those do not turn by `least` radians.
int64_t views_to_turn(const double *angles, int64_t count, int64_t period, double least);
// Whether the angles jump back by half a turn again and again, while the views show that the stage
// turned on.
bool turns_on_at_jumps(const Overview *overview, const double *angles);
