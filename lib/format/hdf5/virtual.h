// Virtual datasets that are made of plain blocks. Their sources are read as arrays of their own, in
// several threads. hdf5_mappings.h reads all other virtual datasets.
#pragma once

#include "lib/format/hdf5/state.h"

#include <hdf5.h>

typedef struct VirtualBlocks VirtualBlocks;

// Sets the file's grain and unwritten share from its sources, and its blocks if they will do.
bool hdf5_virtual_describe(Reader *file, hid_t creation, Error *error);
// The box has positive steps.
bool hdf5_virtual_read(const Reader *file, Cursor *cursor, const Box *box, void *dense,
                       Error *error);
void hdf5_virtual_free(VirtualBlocks *blocks);
