#include "lib/array/layout.h"

#include "lib/base/numbers.h"
#include "lib/base/parallel.h"

#include <string.h>

// Starting a thread costs about as much as copying a tenth of this many bytes.
#define BYTES_PER_THREAD (2 * MIB)

Layout layout_dense(const Shape *shape) {
    Layout layout = {.shape = *shape};
    int64_t stride = 1;
    for (int axis = shape->ndim - 1; axis >= 0; axis--) {
        layout.strides[axis] = stride;
        stride *= shape->dims[axis];
    }
    return layout;
}

Layout layout_reversed(const Layout *layout) {
    Layout reversed = {.shape = shape_reversed(&layout->shape), .offset = layout->offset};
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        reversed.strides[axis] = layout->strides[layout->shape.ndim - 1 - axis];
    }
    return reversed;
}

Layout layout_narrow(const Layout *layout, int axis, Range range) {
    Layout narrowed = *layout;
    narrowed.offset += range.start * layout->strides[axis];
    narrowed.strides[axis] *= range.step;
    narrowed.shape.dims[axis] = range.count;
    return narrowed;
}

Layout layout_box(const Layout *layout, const Box *box) {
    Layout narrowed = *layout;
    for (int axis = 0; axis < box->ndim; axis++) {
        narrowed = layout_narrow(&narrowed, axis, box->ranges[axis]);
    }
    return narrowed;
}

Layout layout_select(const Layout *layout, const Selection *selection) {
    Layout boxed = layout_box(layout, &selection->box);
    Layout selected = {.shape = selection_shape(selection), .offset = boxed.offset};
    for (int k = 0; k < selection->ndim; k++) {
        selected.strides[k] =
            selection->axes[k] == NEW_AXIS ? 0 : boxed.strides[selection->axes[k]];
    }
    return selected;
}

// The same elements in the same order over as few axes as can hold them, and at least one.
static Layout layout_merged(const Layout *layout) {
    Layout merged = {.shape = {1, {1}}, .offset = layout->offset, .strides = {1}};
    int last = 0;
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        int64_t length = layout->shape.dims[axis];
        if (length == 1) {
            continue;
        }
        if (merged.shape.dims[last] != 1 &&
            merged.strides[last] != length * layout->strides[axis]) {
            merged.shape.dims[++last] = 1;
        }
        merged.shape.dims[last] *= length;
        merged.strides[last] = layout->strides[axis];
    }
    merged.shape.ndim = last + 1;
    return merged;
}

bool layout_is_contiguous(const Layout *layout) {
    Layout merged = layout_merged(layout);
    return merged.shape.ndim == 1 && merged.strides[0] == 1;
}

typedef struct {
    Layout merged;
    RunVisitor visit;
    void *context;
} Visit;

static bool visit_part(void *context, int64_t first, int64_t end, Error *error) {
    const Visit *visit = context;
    const Layout *layout = &visit->merged;
    const int last = layout->shape.ndim - 1;
    for (int64_t index = first; index < end;) {
        int64_t length = layout->shape.dims[last];
        Run run = {index, layout->offset, layout->strides[last],
                   min64(length - index % length, end - index)};
        int64_t rest = index;
        for (int axis = last; axis >= 0; axis--) {
            run.offset += rest % layout->shape.dims[axis] * layout->strides[axis];
            rest /= layout->shape.dims[axis];
        }
        if (!visit->visit(visit->context, run, error)) {
            return false;
        }
        index += run.count;
    }
    return true;
}

bool layout_visit(const Layout *layout, int64_t element_size, RunVisitor visit, void *context,
                  Error *error) {
    Visit whole = {layout_merged(layout), visit, context};
    return parallel_for(shape_count(&layout->shape), BYTES_PER_THREAD / element_size, visit_part,
                        &whole, error);
}

bool layout_visit_in_order(const Layout *layout, RunVisitor visit, void *context, Error *error) {
    return visit_part(&(Visit){layout_merged(layout), visit, context}, 0,
                      shape_count(&layout->shape), error);
}

typedef struct {
    char *to;
    const char *from;
    int64_t size;
    bool gathers;
} Copy;

static inline void copy_spaced(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                               int64_t count, int64_t size) {
    for (int64_t i = 0; i < count; i++) {
        memcpy(to + i * to_stride * size, from + i * from_stride * size, (size_t)size);
    }
}

static bool copy_run(void *context, Run run, Error *error) {
    (void)error;
    const Copy *copy = context;
    char *to = copy->to + (copy->gathers ? run.index : run.offset) * copy->size;
    const char *from = copy->from + (copy->gathers ? run.offset : run.index) * copy->size;
    int64_t to_stride = copy->gathers ? 1 : run.stride;
    int64_t from_stride = copy->gathers ? run.stride : 1;
    if (run.stride == 1) {
        memcpy(to, from, (size_t)(run.count * copy->size));
    } else if (copy->size == 4) { // a constant size makes each memcpy one move
        copy_spaced(to, to_stride, from, from_stride, run.count, 4);
    } else if (copy->size == 2) {
        copy_spaced(to, to_stride, from, from_stride, run.count, 2);
    } else {
        copy_spaced(to, to_stride, from, from_stride, run.count, copy->size);
    }
    return true;
}

void layout_gather(void *dense, const void *strided, const Layout *layout, int64_t element_size) {
    Error unused;
    layout_visit(layout, element_size, copy_run, &(Copy){dense, strided, element_size, true},
                 &unused);
}

void layout_scatter(void *strided, const void *dense, const Layout *layout, int64_t element_size) {
    Error unused;
    layout_visit(layout, element_size, copy_run, &(Copy){strided, dense, element_size, false},
                 &unused);
}
