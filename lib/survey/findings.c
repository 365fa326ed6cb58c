#include "lib/survey/findings.h"

#include "lib/base/system.h"

#include <string.h>

static int64_t bytes_for(int64_t views) {
    return (int64_t)sizeof(Findings) +
           views * (int64_t)((3 + MOST_EIGENFLATS) * sizeof(double) + sizeof(bool));
}

static void place_lists(Findings *found, int64_t views) {
    found->views = views;
    found->air = (double *)(found + 1);
    found->jumps = found->air + views;
    found->lifts = found->jumps + views;
    found->flat_weights = found->lifts + views;
    found->is_skipped = (bool *)(found->flat_weights + MOST_EIGENFLATS * views);
}

Findings *findings_new(int64_t views, Error *error) {
    Findings *found = allocate(1, bytes_for(views), error);
    if (found) {
        place_lists(found, views);
    }
    return found;
}

void findings_copy(Findings *to, const Findings *from) {
    memcpy(to, from, (size_t)bytes_for(from->views));
    place_lists(to, from->views);
}

Findings findings_within(const Findings *all, int64_t first, int64_t count) {
    Findings some = *all;
    some.views = count;
    some.air += first;
    some.jumps += first;
    some.lifts += first;
    some.flat_weights += MOST_EIGENFLATS * first;
    some.is_skipped += first;
    return some;
}
