// Looking through an HDF5 file for the arrays in it.
#pragma once

#include "lib/base/dtype.h"
#include "lib/base/shape.h"
#include "lib/io/paths.h"

typedef struct {
    const char *name; // absolute
    bool is_unknown;  // in dtype and shape: a link (not followed), virtual, or unreadable
    DType dtype;
    Shape shape;
} Hdf5Entry;

typedef void (*Hdf5Visitor)(void *context, const Hdf5Entry *entry);

// Visits the datasets of numbers and the links in the file at a resolved path.
bool hdf5_visit_contents(const Path *path, Hdf5Visitor visit, void *context, Error *error);
