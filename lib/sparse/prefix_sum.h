#pragma once

#include "lib/device/buffer.h"

// Replaces each of `count` uint32 by the sum of those before it. Sums stop at UINT32_MAX.
bool prefix_sum(Buffer *counts, int64_t count, Error *error);
// The same for counts that are followed by one spare element, and gives their total.
bool prefix_sum_with_total(Buffer *counts, int64_t count, int64_t *total, Error *error);
