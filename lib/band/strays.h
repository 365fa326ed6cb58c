// Thick rows find large moves along the axis. But of a sample that repeats along it, as a thread or
// a stack does, they show nothing, and the views stray by whole periods. So large moves are checked
// against what thin rows find.
#pragma once

#include "lib/band/matching.h"

// Matches from the shifts at the `start`. It is not sure if the two searches differ, fit about as
// well, and both need large moves.
bool match_without_strays(Device *device, const Band *band, const double *start, Matching *matching,
                          const Monitor *monitor, bool *is_sure, Error *error);
