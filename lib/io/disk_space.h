// Making sure of room on a disk before the work that is to fill it.
#pragma once

#include "lib/io/raw_array.h"

// Ask first, because a reservation that fails has filled the disk for a moment.
bool disk_check_space(int descriptor, const char *name, int64_t bytes, Error *error);
bool disk_reserve(const RawArray *array, Error *error);
