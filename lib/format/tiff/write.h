// Writing one stack, or a file for each slice. These are the methods of format.h.
#pragma once

#include "lib/format/format.h"

bool tiff_write_begin(Writer *file, const OutputContents *contents, Error *error);
bool tiff_write_finish(void *state, const Provenance *provenance, Error *error);
void tiff_write_release(void *state);
bool tiff_is_tomods(const char *path);
