// Reading a compressed dataset with threads: HDF5 only fetches the chunks.
#pragma once

#include "lib/format/hdf5/state.h"
#include "lib/format/tiles.h"

// Whether there is a codec for every filter, and all chunks go through them.
bool hdf5_find_codecs(hid_t creation, Filters *filters);
// The box has positive steps, every chunk is written, and the stored type is the file's own.
bool hdf5_chunks_read(const Reader *file, Cursor *cursor, const Box *box, void *dense,
                      Error *error);
// Always false.
bool hdf5_refuse_chunk(const Reader *file, const Tile *tile, const char *cause, Error *error);
