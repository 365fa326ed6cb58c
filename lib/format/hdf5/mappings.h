// Reading any virtual dataset, one mapping at a time. HDF5 itself would keep every source open, and
// give fill values for a source that it cannot open.
#pragma once

#include "lib/format/hdf5/links.h"

// Like H5Dread, for a dataset of any layout.
bool hdf5_read_selection(const DataRoots *roots, hid_t dataset, hid_t type, hid_t in_memory,
                         hid_t in_file, void *elements, Error *error);
// The elements that one mapping of a virtual dataset takes from its source, which is open.
int64_t hdf5_mapped_count(hid_t virtual, hid_t creation, size_t index, hid_t source);
