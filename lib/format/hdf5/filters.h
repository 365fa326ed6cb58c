// The filters that the HDF5 library itself can undo.
#pragma once

#include "lib/base/error.h"

#include <hdf5.h>

// Lends HDF5 the codecs that it lacks, so that no way of reading needs a plugin for them.
void hdf5_lend_codecs(void);
// HDF5 itself notices a missing filter only when it reads, and does not name it.
bool hdf5_check_filters(hid_t creation, const char *dataset, const char *path, Error *error);
