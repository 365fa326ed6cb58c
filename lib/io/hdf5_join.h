// Virtual datasets that show other files' arrays one after the other.
#pragma once

#include "lib/base/shape.h"
#include "lib/io/paths.h"

#include <hdf5.h>

typedef struct JoinedPart {
    const char *path, *dataset; // the path is resolved
    Shape whole;
    Box box; // what is shown of it, with positive steps
} JoinedPart;

// Maps the parts along the first axis of `space`. They are named relative to `path`, so that the
// files can be moved together.
bool hdf5_map_parts(hid_t creation, hid_t space, const Path *path, const JoinedPart *parts,
                    int64_t count);
// Makes `name` a link to the first part's record of how it was made.
bool hdf5_link_record(hid_t file, const char *name, const Path *path, const JoinedPart *first);
