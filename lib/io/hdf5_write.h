// The HDF5 side of an OutputFile, for lib/io alone.
#pragma once

#include "lib/io/output_file.h"

// Writes all but the arrays' elements. If the array is to be compressed, this sets the file's strip
// writer. Otherwise it sets each array's offset, so that threads can fill it in with pwrite.
bool hdf5_write_skeleton(OutputFile *file, const OutputContents *contents, Error *error);
