// Where the elements of an array lie in a buffer or a file, and copies between layouts.
#pragma once

#include "lib/array/selection.h"

// Offset and strides count elements; a stride may be negative.
typedef struct {
    Shape shape;
    int64_t offset;
    int64_t strides[MAX_DIMS];
} Layout;

Layout layout_dense(const Shape *shape);
// The same elements with the axes in the opposite order, as between C and Fortran.
Layout layout_reversed(const Layout *layout);
Layout layout_box(const Layout *layout, const Box *box);
Layout layout_narrow(const Layout *layout, int axis, Range range);
Layout layout_select(const Layout *layout, const Selection *selection);
// Whether the elements follow each other without gaps in C order.
bool layout_is_contiguous(const Layout *layout);

// Elements that are evenly spaced in a layout; `index` is the first one's place in C order.
typedef struct {
    int64_t index, offset, stride, count;
} Run;

typedef bool (*RunVisitor)(void *context, Run run, Error *error);

// Visits every element once, in runs, from several threads where there are many bytes.
bool layout_visit(const Layout *layout, int64_t element_size, RunVisitor visit, void *context,
                  Error *error);
bool layout_visit_in_order(const Layout *layout, RunVisitor visit, void *context, Error *error);
// Copy between a dense C-ordered array and a strided one.
void layout_gather(void *dense, const void *strided, const Layout *layout, int64_t element_size);
void layout_scatter(void *strided, const void *dense, const Layout *layout, int64_t element_size);
