// A nameless file that lasts only as long as a job.
#pragma once

#include "lib/file/raw_array.h"

// Makes and reserves the file, for an array that has its path, type and shape. Close the array's
// descriptor whether or not this succeeds.
bool scratch_open(RawArray *raw, const char *folder, Error *error);
