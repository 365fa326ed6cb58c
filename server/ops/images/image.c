#include "server/ops/images/image.h"

#include <inttypes.h>
#include <math.h>

#define MOST_SMALL (32 * MIB) // elements

const Param REFLECTED_BORDER[] = {BORDER_PARAMS("reflect"), {0}};

bool image_open(Call *call, const char *field, ImageSource *image, Error *error) {
    Source input;
    return input_open(call, field, &input, error) &&
           source_expect(&input, 2, 3, "(y, x) or (z, y, x)", error) &&
           image_from(&input, input.selection.ndim, image, error);
}

bool image_expect_axes(const ImageSource *small, const ImageSource *image, Error *error) {
    return small->axes <= image->axes ||
           FAIL_AT(error, ERROR_SHAPE_MISMATCH, small->source.field,
                   "\"%s\" has three axes, and the input only two.", small->source.field);
}

double *image_read_small(Call *call, const ImageSource *image, Error *error) {
    const char *field = image->source.field;
    const int64_t count = shape_count(&image->shape);
    if (count > MOST_SMALL) {
        error_set(error, ERROR_TOO_LARGE, field,
                  "\"%s\" has %" PRId64 " elements, and the most is %" PRId64
                  ". Crop it with \"select\".",
                  field, count, MOST_SMALL);
        return NULL;
    }
    double *values = input_read_list(call, &image->source, error);
    for (int64_t i = 0; values && i < count; i++) {
        if (!isfinite(values[i])) {
            error_set(error, ERROR_INVALID_VALUE, field, "\"%s\" holds NaN or infinity.", field);
            return NULL;
        }
    }
    return values;
}

bool read_per_axis(const Call *call, const char *name, int axes, double values[3], Error *error) {
    const cJSON *value = json_get(call->params, name);
    if (cJSON_IsArray(value) && list_length(value) != axes) {
        return FAIL_AT(
            error, ERROR_SHAPE_MISMATCH, name,
            "\"%s\" lists %d values, and the input has %d axes. Give one for each, or one number.",
            name, list_length(value), axes);
    }
    list_read(value, values + 3 - axes);
    for (int axis = 3 - axes; cJSON_IsNumber(value) && axis < 3; axis++) {
        values[axis] = value->valuedouble;
    }
    return true;
}

bool read_integers_per_axis(const Call *call, const char *name, int axes, int64_t values[3],
                            Error *error) {
    double numbers[] = {(double)values[0], (double)values[1], (double)values[2]};
    const bool ok = read_per_axis(call, name, axes, numbers, error);
    for (int axis = 0; axis < 3; axis++) {
        values[axis] = (int64_t)numbers[axis];
    }
    return ok;
}

bool read_border(const Call *call, DType dtype, Border *border, Error *error) {
    *border = (Border){param_choice(call->params, "mode", BORDER_NAMES),
                       param_number(call->params, "cval", 0)};
    const double value = border->constant;
    if (value != 0 && !border_is_constant(*border)) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "cval", "\"cval\" needs the mode \"constant\".");
    }
    if (!dtype_is_integer(dtype)) {
        return true;
    }
    if (value != floor(value) || value < dtype_least(dtype) || value > dtype_greatest(dtype)) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "cval",
                       "The result is %s, so \"cval\" cannot be %.10g.", dtype_name(dtype), value);
    }
    return value == (float)value ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "cval",
                   "\"cval\" is held as a float32, which would round %.10g. Stay within 2^24.",
                   value);
}
