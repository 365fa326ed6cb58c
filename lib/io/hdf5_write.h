// The HDF5 side of an OutputFile, for lib/io alone.
#pragma once

#include "lib/io/output_file.h"

// Sets the file's strip writer if the array is to be compressed. Otherwise it
// writes all but the arrays' elements, closes the library's hold on the file, and sets each
// array's offset, so that threads can fill them in with pwrite.
bool hdf5_write_skeleton(OutputFile *file, const OutputContents *contents, Error *error);
