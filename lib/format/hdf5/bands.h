// Reading large compressed chunks in bands: HDF5 only says where they lie.
#pragma once

#include "lib/format/hdf5/state.h"

// Sets the banding of a dataset that hdf5_chunks_read can read.
void hdf5_bands_describe(Reader *file);
// Like hdf5_chunks_read, but in one thread, which must have a cursor.
bool hdf5_bands_read(const Reader *file, Cursor *cursor, const Box *box, void *dense, Error *error);
