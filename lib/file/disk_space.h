// Checking and reserving disk space before the work that fills it, and freeing it afterwards.
#pragma once

#include "lib/file/raw_array.h"

// Whether the descriptor's disk has `bytes` free. If not, waits for disk_close and looks again.
bool disk_await_space(int descriptor, int64_t bytes);
// Call this before disk_reserve, because a reservation that fails fills the disk for a moment.
bool disk_check_space(int descriptor, const char *name, int64_t bytes, Error *error);
bool disk_reserve(const RawArray *array, Error *error);
// Makes and reserves a nameless file for an array whose path, type and shape are set. Close the
// array's descriptor whether or not this succeeds.
bool scratch_open(RawArray *raw, const char *folder, Error *error);
// Freeing a large file that has no name left can take seconds, so a thread then does the closing.
void disk_close(int descriptor);
