// The group /entry/process, which says that tomod wrote an HDF5 file, and how.
#pragma once

#include "lib/base/error.h"

#include <hdf5.h>

#define PROVENANCE_GROUP "/entry/process"
#define PART_PROVENANCE_LINK "/entry/part_process"
#define ANGLES_NAME "rotation_angle"

bool hdf5_is_tomods(hid_t file);
bool hdf5_file_is_tomods(const char *path);
// Fails if replacing the file at `path` would drop anything but `dataset` and tomod's notes on it.
bool hdf5_check_holds_only(const char *path, const char *dataset, Error *error);
