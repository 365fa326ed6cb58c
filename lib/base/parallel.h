// Sharing a loop on the host between threads.
#pragma once

#include "lib/base/error.h"

#include <stdint.h>

typedef bool (*ParallelPart)(void *context, int64_t first, int64_t end, Error *error);

// Covers [0, count) with parts of at least `grain`, one to a thread. The caller's own thread
// takes the first. Reports the first failure.
bool parallel_for(int64_t count, int64_t grain, ParallelPart part, void *context, Error *error);
// The same for work that is bound by processors rather than memory, and so gains from more threads.
bool parallel_compute(int64_t count, int64_t grain, ParallelPart part, void *context, Error *error);
