// Reading large compressed chunks in bands: HDF5 only says where they lie. For lib/io alone.
#pragma once

#include "lib/io/file_array.h"

// Sets the banding of a dataset that hdf5_chunks_read can read.
void hdf5_bands_describe(FileArray *file);
// Like hdf5_chunks_read, but in the one thread that keeps the file.
bool hdf5_bands_read(const FileArray *file, const Box *box, void *dense, Error *error);
