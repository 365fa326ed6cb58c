#pragma once

#include "lib/device/buffer.h"

// Replaces each of `count` uint32 by the sum of the earlier ones. Sums saturate at UINT32_MAX.
bool prefix_sum(Buffer *counts, int64_t count, Error *error);
// Like prefix_sum, and also gives the total. The buffer needs room for count + 1 elements.
bool prefix_sum_with_total(Buffer *counts, int64_t count, int64_t *total, Error *error);
