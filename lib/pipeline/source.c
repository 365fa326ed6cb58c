#include "lib/pipeline/source.h"

Source source_of_file(const char *field, Reader *file) {
    const ReaderInfo *info = reader_info(file);
    return (Source){field, info->dtype, info->shape, selection_all(&info->shape), .file = file};
}

Source source_of_intermediate(const char *field, Intermediate *intermediate) {
    return (Source){field, intermediate->dtype, intermediate->shape,
                    selection_all(&intermediate->shape), .intermediate = intermediate};
}

Source source_narrow(const Source *source, int axis, Range range) {
    Source part = *source;
    selection_narrow(&part.selection, axis, range);
    return part;
}

bool source_merge_leading_axes(Source *source, Error *error) {
    const Shape stored = source->whole;
    const Box box = source->selection.box;
    const int64_t length = stored.dims[1];
    source->whole = shape_merged(&stored);
    source->selection = selection_all(&source->whole);
    Range *ranges = source->selection.box.ranges;
    ranges[0] = range_of(box.ranges[0].start * length, box.ranges[0].count * length);
    for (int axis = 2; axis < stored.ndim; axis++) {
        ranges[axis - 1] = box.ranges[axis];
    }
    source->merged_length = source->array ? length : 0;
    return !source->file || reader_merge_leading_axes(source->file, error);
}

Shape source_shape(const Source *source) {
    return selection_shape(&source->selection);
}

Description source_describe(const Source *source) {
    const Description blank = {.shape = source->whole};
    return description_narrow(source->description ? source->description : &blank,
                              &source->selection);
}

bool source_expect(const Source *source, int fewest, int most, const char *axes, Error *error) {
    const Shape shape = source_shape(source);
    if (source->dtype == DTYPE_COMPLEX64) {
        return FAIL_AT(error, ERROR_UNSUPPORTED_TYPE, source->field,
                       "\"%s\" is complex, and must be real.", source->field);
    }
    if (shape.ndim < fewest || shape.ndim > most) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, source->field,
                       "\"%s\" has the shape %s, and must be %s.", source->field,
                       shape_text(&shape).text, axes);
    }
    return shape_count(&shape) > 0 ||
           FAIL_AT(error, ERROR_SHAPE_MISMATCH, source->field,
                   "\"%s\" is empty: of the shape %s, %s is selected.", source->field,
                   shape_text(&source->whole).text, shape_text(&shape).text);
}

bool source_expect_alike(const Source *source, const Source *other, Error *error) {
    const Shape shape = source_shape(source);
    const Shape wanted = source_shape(other);
    return shape_equal(&shape, &wanted) ||
           FAIL_AT(error, ERROR_SHAPE_MISMATCH, source->field,
                   "\"%s\" has the shape %s, and must have the %s of \"%s\".", source->field,
                   shape_text(&shape).text, shape_text(&wanted).text, other->field);
}
