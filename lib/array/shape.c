#include "lib/array/shape.h"

#include "lib/base/numbers.h"

#include <inttypes.h>
#include <string.h>

bool shape_check(const Shape *shape, Error *error) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->ndim; axis++) {
        if (shape->dims[axis] < 0 ||
            __builtin_mul_overflow(count, max64(shape->dims[axis], 1), &count) ||
            count > MAX_ELEMENTS) {
            return FAIL(error, ERROR_TOO_LARGE,
                        "The shape %s is past the limit of 2^48 elements in one array.",
                        shape_text(shape).text);
        }
    }
    return true;
}

int64_t shape_count(const Shape *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->ndim; axis++) {
        count *= shape->dims[axis];
    }
    return count;
}

bool shape_equal(const Shape *a, const Shape *b) {
    return a->ndim == b->ndim && memcmp(a->dims, b->dims, (size_t)a->ndim * sizeof *a->dims) == 0;
}

Shape shape_reversed(const Shape *shape) {
    Shape reversed = {.ndim = shape->ndim};
    for (int axis = 0; axis < shape->ndim; axis++) {
        reversed.dims[axis] = shape->dims[shape->ndim - 1 - axis];
    }
    return reversed;
}

Shape shape_stacked(const Shape *shape, int64_t count) {
    Shape stack = {shape->ndim + 1, {count}};
    for (int axis = 0; axis < shape->ndim; axis++) {
        stack.dims[axis + 1] = shape->dims[axis];
    }
    return stack;
}

Shape shape_merged(const Shape *shape) {
    Shape merged = {shape->ndim - 1, {shape->dims[0] * shape->dims[1]}};
    for (int axis = 2; axis < shape->ndim; axis++) {
        merged.dims[axis - 1] = shape->dims[axis];
    }
    return merged;
}

ShortText shape_text(const Shape *shape) {
    ShortText result = {"("};
    for (int axis = 0; axis < shape->ndim; axis++) {
        text_append(result.text, sizeof result.text, "%s%" PRId64, axis ? ", " : "",
                    shape->dims[axis]);
    }
    text_append(result.text, sizeof result.text, "%s)", shape->ndim == 1 ? "," : "");
    return result;
}

Range range_of(int64_t start, int64_t count) {
    return (Range){start, 1, count};
}

int64_t range_last(Range range) {
    return range.start + (range.count - 1) * range.step;
}

Range range_narrow(Range outer, Range inner) {
    return (Range){outer.start + inner.start * outer.step,
                   inner.count > 1 ? outer.step * inner.step : 1, inner.count};
}

Range range_clip(Range range, int64_t count) {
    const int64_t first = clamp64(range.start, 0, count);
    return range_of(first, clamp64(range.start + range.count, first, count) - first);
}

Box box_all(const Shape *shape) {
    Box box = {.ndim = shape->ndim};
    for (int axis = 0; axis < shape->ndim; axis++) {
        box.ranges[axis] = range_of(0, shape->dims[axis]);
    }
    return box;
}

Shape box_shape(const Box *box) {
    Shape shape = {.ndim = box->ndim};
    for (int axis = 0; axis < box->ndim; axis++) {
        shape.dims[axis] = box->ranges[axis].count;
    }
    return shape;
}

int64_t box_count(const Box *box) {
    Shape shape = box_shape(box);
    return shape_count(&shape);
}

Box box_narrow(const Box *outer, const Box *inner) {
    Box box = {.ndim = outer->ndim};
    for (int axis = 0; axis < outer->ndim; axis++) {
        box.ranges[axis] = range_narrow(outer->ranges[axis], inner->ranges[axis]);
    }
    return box;
}

static bool range_locate(Range outer, Range wanted, Range *inner) {
    int64_t distance = wanted.start - outer.start;
    if (distance % outer.step != 0 || (wanted.count > 1 && wanted.step % outer.step != 0)) {
        return false;
    }
    *inner = (Range){distance / outer.step, wanted.count > 1 ? wanted.step / outer.step : 1,
                     wanted.count};
    int64_t last = range_last(*inner);
    return min64(inner->start, last) >= 0 && max64(inner->start, last) < outer.count;
}

bool box_locate(const Box *outer, const Box *wanted, Box *inner) {
    inner->ndim = outer->ndim;
    for (int axis = 0; axis < outer->ndim; axis++) {
        if (!range_locate(outer->ranges[axis], wanted->ranges[axis], &inner->ranges[axis])) {
            return false;
        }
    }
    return true;
}

Pieces pieces_of(const Shape *shape, int64_t most) {
    return (Pieces){.shape = *shape, .most = max64(most, 1)};
}

bool pieces_next(Pieces *pieces) {
    const Shape *shape = &pieces->shape;
    pieces->first += pieces->count;
    pieces->count = 0;
    if (pieces->first >= shape_count(shape)) {
        return false;
    }
    pieces->box.ndim = shape->ndim;
    pieces->count = 1;
    int64_t rest = pieces->first;
    bool whole_so_far = true;
    for (int axis = shape->ndim - 1; axis >= 0; axis--) {
        int64_t start = rest % shape->dims[axis];
        rest /= shape->dims[axis];
        int64_t count =
            whole_so_far ? min64(shape->dims[axis] - start, pieces->most / pieces->count) : 1;
        pieces->box.ranges[axis] = range_of(start, count);
        pieces->count *= count;
        whole_so_far = whole_so_far && count == shape->dims[axis];
    }
    return true;
}
