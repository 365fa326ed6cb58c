// Shapes, and strided boxes within them.
#pragma once

#include "lib/base/text.h"

#include <stdint.h>

#define MAX_DIMS 8
// No array may hold more elements, so that counts times small factors cannot overflow.
#define MAX_ELEMENTS ((int64_t)1 << 48)

typedef struct {
    int ndim;
    int64_t dims[MAX_DIMS];
} Shape;

// The indices start, start + step, ...; step may be negative.
typedef struct {
    int64_t start, step, count;
} Range;

// One range for each axis of some array.
typedef struct {
    int ndim;
    Range ranges[MAX_DIMS];
} Box;

// Every shape from a user or a file must pass this check; the other functions rely on it.
bool shape_check(const Shape *shape, Error *error);
int64_t shape_count(const Shape *shape);
bool shape_equal(const Shape *a, const Shape *b);
Shape shape_reversed(const Shape *shape);
// Of `count` such arrays along a new first axis. The shape must have fewer than MAX_DIMS axes.
Shape shape_stacked(const Shape *shape, int64_t count);
// With the first two axes as one.
Shape shape_merged(const Shape *shape);
// As NumPy prints it: "(181, 2, 640)".
ShortText shape_text(const Shape *shape);

Range range_of(int64_t start, int64_t count);
int64_t range_last(Range range);
// The part of `outer` that `inner` picks, counting from outer's first index.
Range range_narrow(Range outer, Range inner);

// The part of a range with a step of 1 that lies from 0 up to `count`. It may be empty.
Range range_clip(Range range, int64_t count);

Box box_all(const Shape *shape);
Shape box_shape(const Box *box);
int64_t box_count(const Box *box);
Box box_narrow(const Box *outer, const Box *inner);
// The inverse of box_narrow; false if `outer` lacks some element of `wanted`.
bool box_locate(const Box *outer, const Box *wanted, Box *inner);

// Cuts a shape into boxes of at most `most` elements that follow each other in C order.
typedef struct {
    Shape shape;
    int64_t most;
    int64_t first, count; // of the current piece's elements
    Box box;
} Pieces;

Pieces pieces_of(const Shape *shape, int64_t most);
bool pieces_next(Pieces *pieces);
