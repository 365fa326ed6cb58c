// An array that lies uncompressed in files, in segments along its first axis: the body of a .npy
// file, the pages of TIFFs, chunks of whole frames, or the parts that `join` shows. Reading it
// needs no parsing, so the daemon does that itself, straight into the memory that the elements are
// for.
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

// To be read, the segments must follow each other, and cover the first axis.
typedef struct {
    Segment *items;
    int64_t count, capacity;
} Segments;

// The path is not copied. False without memory, or if the segment does not follow the last.
bool segments_append(Segments *segments, Segment segment);
// How many indices the segments cover.
int64_t segments_length(const Segments *segments);
// Reads a box with positive steps of an array of this shape and type.
bool segments_read(const Segments *segments, const Shape *shape, DType dtype, const Box *box,
                   void *dense, Error *error);
