// Opening the array that a user means, in a file that may hold many.
#pragma once

#include "lib/base/warnings.h"
#include "lib/format/reader.h"

// If `dataset` is NULL, this takes the one that can be meant, and warns if that is only the
// likelier of two scans.
Reader *open_chosen_array(const DataRoots *roots, const char *path, const char *dataset,
                          Warnings *warnings, Error *error);
