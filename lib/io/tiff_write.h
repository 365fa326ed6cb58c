// The TIFF side of an OutputFile, for lib/io alone.
#pragma once

#include "lib/io/output_file.h"

// Sets the file's strip writer, for one stack or for a file of each frame in its temporary folder.
bool tiff_write_begin(OutputFile *file, const OutputContents *contents, Error *error);
// Whether the file at `path` is a TIFF that tomod wrote.
bool tiff_is_tomods(const char *path);
