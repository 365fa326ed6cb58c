// Virtual datasets that show other files' arrays one after the other.
#pragma once

#include "lib/format/writer.h"

#include <hdf5.h>

// Maps the parts along the first axis of `space`. They are named relative to `path`, so that the
// files can be moved together.
bool hdf5_map_parts(hid_t creation, hid_t space, const Path *path, const JoinedPart *parts,
                    int64_t count);
// Makes `name` a link to the first part's record of how it was made.
bool hdf5_link_record(hid_t file, const char *name, const Path *path, const JoinedPart *first);
