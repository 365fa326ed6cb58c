// Opening HDF5 objects safely. External links, virtual datasets and external storage can each lead
// out of the data roots, and a virtual dataset reads a missing source as fill values without a
// word. So every file that is reached is checked, and stamped for the cache.
#pragma once

#include "lib/format/reader.h"

#include <hdf5.h>

typedef struct {
    const DataRoots *roots;
    Stamps *stamps; // This may be NULL.
    int depth;      // how many virtual datasets led here
} Hdf5Trail;

// Each returns a negative identifier with an error. `path` is resolved already.
hid_t hdf5_open_file(const char *path, Error *error);
hid_t hdf5_open_dataset(const Hdf5Trail *trail, hid_t file, const char *name, Error *error);
// Whether there is a link of that name, though it may dangle.
bool hdf5_has_link(const Hdf5Trail *trail, hid_t file, const char *name);
// The file and the dataset that a mapping of the virtual dataset names. `creation` is its list.
bool hdf5_find_virtual_source(const Hdf5Trail *trail, hid_t virtual, hid_t creation, size_t index,
                              Path *path, char dataset[LONGEST_DATASET_NAME], Error *error);
// The real path of the file that holds an object.
Path hdf5_file_of(hid_t object);
