// Reading a compressed dataset with threads: HDF5 only fetches the chunks. For lib/io alone.
#pragma once

#include "lib/io/file_array.h"

#include <hdf5.h>

// Whether there is a codec for every filter.
bool hdf5_chunks_are_decodable(hid_t creation);
// The box has positive steps, every chunk is written, and the stored type is the file's own.
bool hdf5_chunks_read(const FileArray *file, const Box *box, void *dense, Error *error);
