// Reading a compressed dataset with threads: HDF5 only fetches the chunks. For lib/io alone.
#pragma once

#include "lib/io/hdf5_dataset.h"
#include "lib/io/tiles.h"

// Whether there is a codec for every filter, and all chunks go through them.
bool hdf5_find_codecs(hid_t creation, Filters *filters);
// The box has positive steps, every chunk is written, and the stored type is the file's own.
bool hdf5_chunks_read(const FileArray *file, const Box *box, void *dense, Error *error);
// Always false.
bool hdf5_refuse_chunk(const FileArray *file, const Tile *tile, const char *cause, Error *error);
