// An array that lies uncompressed in files, in segments along its first axis: the body of a .npy
// file, the pages of TIFFs, or the parts that `join` shows. Reading it needs no parsing, so the
// daemon does that itself, straight into the memory that the elements are for.
#pragma once

#include "lib/array/shape.h"
#include "lib/array/stored_type.h"

// The elements at some indices of the first axis, in C order.
typedef struct {
    const char *path; // resolved
    int64_t offset;
    StoredType stored;
    int64_t first, count;
} Segment;

// The segments follow each other, and cover the first axis.
typedef struct {
    Segment *items;
    int64_t count;
} Segments;

// Reads a box with positive steps of an array of this shape and type.
bool segments_read(const Segments *segments, const Shape *shape, DType dtype, const Box *box,
                   void *dense, Error *error);
