// Sharing a loop on the host between threads.
#pragma once

#include "lib/base/error.h"

#include <stdint.h>

typedef bool (*ParallelPart)(void *context, int64_t first, int64_t end, Error *error);

// Splits [0, count) into parts of at least `grain`, and runs each part in its own thread. The
// calling thread runs the first part. Reports the first failure.
bool parallel_for(int64_t count, int64_t grain, ParallelPart part, void *context, Error *error);
// Like parallel_for, with more threads, for work that is bound by the processors and not by memory.
bool parallel_compute(int64_t count, int64_t grain, ParallelPart part, void *context, Error *error);
