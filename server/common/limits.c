#include "server/common/limits.h"

#include "lib/json/json.h"

#include <inttypes.h>
#include <string.h>

bool limits_check_body(const Limits *limits, int64_t bytes, Error *error) {
    return bytes <= limits->body ||
           FAIL(error, ERROR_TOO_LARGE,
                "The body is over the limit of %s. Upload long lists as arrays, or raise "
                "--max-body.",
                format_bytes(limits->body).text);
}

bool limits_check_upload(const Limits *limits, int64_t bytes, Error *error) {
    return limits->upload == 0 || bytes <= limits->upload ||
           FAIL(error, ERROR_TOO_LARGE,
                "The upload's %s are over the limit of %s. Put the file under a data root, or "
                "raise --max-upload.",
                format_bytes(bytes).text, format_bytes(limits->upload).text);
}

bool limits_check_json(const Limits *limits, const char *text, size_t length, Error *error) {
    const JsonExtent extent = json_extent(text, length);
    if (extent.depth > limits->json_depth) {
        return FAIL(error, ERROR_TOO_LARGE,
                    "The JSON nests %" PRId64 " deep, and the limit is %" PRId64
                    ". Check its brackets, or raise --max-json-depth.",
                    extent.depth, limits->json_depth);
    }
    return extent.values <= limits->json_values ||
           FAIL(error, ERROR_TOO_LARGE,
                "The JSON holds %" PRId64 " values, and the limit is %" PRId64
                ". Upload long lists as arrays, or raise --max-json-values.",
                extent.values, limits->json_values);
}

bool limits_check_array(const Limits *limits, DType dtype, const Shape *shape, Error *error) {
    if (!shape_check(shape, error)) {
        return false;
    }
    if (shape->ndim > limits->axes) {
        return FAIL(error, ERROR_TOO_LARGE,
                    "The shape %s has more than the limit of %" PRId64
                    " axes. Select a part, or raise --max-axes.",
                    shape_text(shape).text, limits->axes);
    }
    const int64_t bytes = shape_count(shape) * dtype_size(dtype);
    return bytes <= limits->array ||
           FAIL(error, ERROR_TOO_LARGE,
                "The shape %s takes %s as %s, and the limit for one array is %s. Select a part, or "
                "raise --max-array.",
                shape_text(shape).text, format_bytes(bytes).text, dtype_name(dtype),
                format_bytes(limits->array).text);
}

bool limits_check_unwritten(const Limits *limits, int64_t selected, int64_t written, Error *error) {
    // A scan that was merely cut short still has more than a hundredth of its data.
    return selected - written <= limits->unwritten || written > selected / 100 ||
           FAIL(error, ERROR_TOO_LARGE,
                "The file declares %s and holds only %s, so it lacks more than the limit of %s. "
                "Select what was written, or raise --max-unwritten.",
                format_bytes(selected).text, format_bytes(written).text,
                format_bytes(limits->unwritten).text);
}

bool limits_check_expression(const Limits *limits, const char *text, Error *error) {
    return (int64_t)strlen(text) <= limits->expression ||
           FAIL(error, ERROR_TOO_LARGE,
                "The expression has %zu characters, and the limit is %" PRId64
                ". Do it in steps, or raise --max-expression.",
                strlen(text), limits->expression);
}
