// The HDF5 side of a FileArray, for lib/io alone.
#pragma once

#include "lib/io/codecs.h"
#include "lib/io/file_array.h"

#include <hdf5.h>

#define MOST_FILTERS 6

// In the order in which the writer applied them.
typedef struct {
    int count;
    const Codec *codecs[MOST_FILTERS];
    unsigned settings[MOST_FILTERS][MOST_CODEC_SETTINGS];
} Filters;

typedef struct Hdf5Dataset {
    hid_t file, dataset, memory_type;
    const DataRoots *roots;
    Path holder;                  // the file that the dataset is really in
    struct VirtualBlocks *blocks; // see hdf5_virtual.h
    Filters filters;              // where tomod decodes the chunks itself
    int descriptor;               // HDF5's own, where they can be read in bands
} Hdf5Dataset;

// False only for a file that is surely something else.
bool hdf5_may_be(const char *path);
// Fills `file`, whose path is set. With a NULL name it picks the one dataset that can be meant.
bool hdf5_dataset_open(FileArray *file, const DataRoots *roots, const char *name, Error *error);
void hdf5_dataset_close(Hdf5Dataset *hdf5);
bool hdf5_dataset_shape(hid_t dataset, Shape *shape, Error *error);
// No axes if the identifier is negative or the shape cannot be had.
Shape hdf5_shape_if_any(hid_t dataset);
