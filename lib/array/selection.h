// NumPy's basic indexing: which elements of an array are meant, and in what shape.
#pragma once

#include "lib/array/shape.h"

#define NEW_AXIS (-1)

typedef struct {
    Box box;            // over the axes of the underlying array
    int ndim;           // of the result, which lacks the axes that a single index dropped
    int axes[MAX_DIMS]; // the underlying axis behind each of the result's, or NEW_AXIS
} Selection;

Selection selection_all(const Shape *shape);
// Parses "0:100:2, 5, ..." against a shape. As in NumPy, slices are clipped and indices are not.
bool selection_parse(const char *text, const Shape *shape, Selection *selection, Error *error);
// A slice that selection_parse turns back into the range.
ShortText range_text(Range range);
Shape selection_shape(const Selection *selection);
// Keeps `range` of the result's axis `axis`.
void selection_narrow(Selection *selection, int axis, Range range);
// Adds an axis of length 1 to the result, which must have fewer than MAX_DIMS.
void selection_insert_axis(Selection *selection, int axis);
