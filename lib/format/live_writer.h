// Writing HDF5 as a detector does: under its final name, frame by frame, and with SWMR so that
// others can read meanwhile. hdf5/live_writer.c implements this.
#pragma once

#include "lib/format/writer.h"

typedef struct LiveWriter LiveWriter;

// The arrays start empty, and can grow to their shapes. The angles grow with the first array.
// `contents` must last.
LiveWriter *live_writer_open(const OutputPlace *place, const OutputContents *contents,
                             Error *error);
bool live_writer_append(LiveWriter *writer, int index, const void *frame, Error *error);
// Removes the file unless `ok` is true and closing succeeds. Accepts NULL.
bool live_writer_close(LiveWriter *writer, bool ok, Error *error);
