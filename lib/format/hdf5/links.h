// Opening HDF5 objects safely. External links, virtual datasets and external storage can each lead
// out of the data roots, and a virtual dataset reads a missing source as fill values without an
// error. So every file that is reached is checked, and stamped for the cache.
#pragma once

#include "lib/format/reader.h"

#include <hdf5.h>

typedef struct {
    const DataRoots *roots;
    Stamps *stamps; // may be NULL
    int depth;      // how many virtual datasets led here
} Hdf5Traversal;

// Each returns a negative identifier with an error. `path` is absolute.
hid_t hdf5_open_file(const DataRoots *roots, const char *path, Error *error);
hid_t hdf5_open_dataset(const Hdf5Traversal *traversal, hid_t file, const char *name, Error *error);
// Negative if the name leads to no group.
hid_t hdf5_open_group(const Hdf5Traversal *traversal, hid_t file, const char *name);
// Whether there is a link of that name, though it may dangle.
bool hdf5_has_link(const Hdf5Traversal *traversal, hid_t file, const char *name);
// The file and the dataset that a mapping of the virtual dataset names. `creation` is the virtual
// dataset's creation property list.
bool hdf5_find_virtual_source(const Hdf5Traversal *traversal, hid_t virtual, hid_t creation,
                              size_t index, Path *path, char dataset[LONGEST_DATASET_NAME],
                              Error *error);
// The real path of a file of the dataset's external storage.
bool hdf5_find_external_file(const Hdf5Traversal *traversal, hid_t dataset, const char *name,
                             Path *real, Error *error);
// The real path of the file that holds an object.
Path hdf5_file_of(hid_t object);
// Fails unless the source of this mapping is there, and has all that is mapped.
bool hdf5_check_virtual_source(const Hdf5Traversal *traversal, hid_t virtual, hid_t creation,
                               size_t index, Error *error);
