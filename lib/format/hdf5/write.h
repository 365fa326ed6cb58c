// Writing a NeXus file. These are the methods of format.h.
#pragma once

#include "lib/format/format.h"

bool hdf5_write_begin(Writer *file, const OutputContents *contents, Error *error);
bool hdf5_write_finish(void *state, const Provenance *provenance, Error *error);
void hdf5_write_release(void *state);
