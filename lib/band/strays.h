// Thick rows find large moves along the axis. But of a sample that repeats along it, as a thread or
// a stack does, they show nothing, and the views stray by whole periods. So their result is checked
// against what thin rows find.
#pragma once

#include "lib/band/matching.h"

// `found` was searched for with thick rows, and `near` without, both from the `start`. Replaces the
// first unless it fits clearly better, and marks it if neither can be trusted.
void avoid_strays(const FrameSample *frames, const double *start, const Matching *near,
                  Matching *found);
