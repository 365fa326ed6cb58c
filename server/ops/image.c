#include "server/ops/image.h"

#include <inttypes.h>
#include <math.h>

#define MOST_SMALL (32 * MIB) // elements
// From the least value to the greatest. Sums of squares then keep well within float32.
#define NARROWEST_SPAN 1e-15
#define WIDEST_SPAN 1e15

const Param REFLECTED_BORDER[] = {BORDER_PARAMS("reflect"), {0}};

bool image_from(const Input *input, int axes, Image *image, Error *error) {
    *image = (Image){*input, .axes = axes};
    Selection *selection = &image->input.selection;
    if (selection->ndim == axes) {
        selection_insert_axis(selection, 0);
    }
    while (selection->ndim < 4) {
        selection_insert_axis(selection, 1);
    }
    image->shape = selection_shape(selection);
    for (int axis = 0; axis < 4; axis++) {
        if (image->shape.dims[axis] > LONGEST_IMAGE_SIDE) {
            return FAIL_AT(error, ERROR_TOO_LARGE, input->field,
                           "\"%s\" has a side of %" PRId64 ", and the most is %d.", input->field,
                           image->shape.dims[axis], LONGEST_IMAGE_SIDE);
        }
    }
    return true;
}

bool image_open(Call *call, const char *field, Image *image, Error *error) {
    Input input;
    return input_open(call, field, &input, error) &&
           input_expect(&input, 2, 3, "(y, x) or (z, y, x)", error) &&
           image_from(&input, input.selection.ndim, image, error);
}

bool image_expect_axes(const Image *small, const Image *image, Error *error) {
    return small->axes <= image->axes ||
           FAIL_AT(error, ERROR_SHAPE_MISMATCH, small->input.field,
                   "\"%s\" has three axes, and the input only two.", small->input.field);
}

Shape image_shape_for_users(const Shape *shape, int axes) {
    Shape seen = {shape->dims[0] > 1, {shape->dims[0]}};
    for (int axis = 4 - axes; axis < 4; axis++) {
        seen.dims[seen.ndim++] = shape->dims[axis];
    }
    return seen;
}

double *image_read_small(Call *call, const Image *image, Error *error) {
    const char *field = image->input.field;
    const int64_t count = shape_count(&image->shape);
    if (count > MOST_SMALL) {
        error_set(error, ERROR_TOO_LARGE, field,
                  "\"%s\" has %" PRId64 " elements, and the most is %" PRId64
                  ". Crop it with \"select\".",
                  field, count, MOST_SMALL);
        return NULL;
    }
    double *values = input_read_list(call, &image->input, error);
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

Product filter_product(const Image *image, const ImageFilter *filter) {
    Product product = product_like(&image->input);
    product.shape.dims[0] = filter->components;
    product.shape = image_shape_for_users(&product.shape, image->axes);
    product.dtype = filter->output_dtype;
    return product;
}

// A filter that squares differences, with the values that it has met so far.
typedef struct {
    const ImageFilter *filter;
    const Image *images;
    int count;
    Moments values[2];
} Squaring;

static bool check_span(const Moments *values, bool is_complete, const char *field, Error *error) {
    const double span = values->greatest - values->least;
    return (span <= WIDEST_SPAN && (span >= NARROWEST_SPAN || span == 0 || !is_complete)) ||
           FAIL_AT(
               error, ERROR_INVALID_VALUE, field,
               "\"%s\" runs from %.3g to %.3g, and float32 cannot hold the squares of such "
               "differences. Bring it nearer to 1 with evaluate, as in \"x * %.0e\", or replace "
               "its outliers.",
               field, values->least, values->greatest, fmin(1 / span, 1e38));
}

// One slab may be faint in an array that is not, so only the last can tell that.
static bool check_and_apply(void *state, const ImageSlab *slab, Error *error) {
    Squaring *self = state;
    bool is_last = true;
    for (int axis = 0; axis < 3; axis++) {
        is_last = is_last && slab->first[axis] + slab->kept.ranges[axis].count ==
                                 self->images[0].shape.dims[1 + axis];
    }
    bool ok = true;
    for (int i = 0; ok && i < self->count; i++) {
        const Input *input = &self->images[i].input;
        ok = dtype_is_integer(input->dtype) ||
             (moments_add(&self->values[i], &slab->inputs[i], NULL, error) &&
              check_span(&self->values[i], is_last, input->field, error));
    }
    return ok && self->filter->apply(self->filter->state, slab, error);
}

static int64_t squaring_bytes(void *state, const Device *device, const Shape *shape) {
    const ImageFilter *filter = ((const Squaring *)state)->filter;
    return filter->scratch_bytes ? filter->scratch_bytes(filter->state, device, shape) : 0;
}

static bool run_filter(Call *call, const Image *images, int count, const ImageFilter *filter,
                       const Product *product, const Sink *sink, Monitor monitor, Error *error) {
    ImageTask filtering = {filter, call->device, images[0].shape, .input_count = count};
    Input inputs[3];
    for (int i = 0; i < count; i++) {
        inputs[i] = images[i].input;
        filtering.fields[i] = inputs[i].field;
    }
    const SlabTask task = image_task(&filtering);
    for (int end = 0; filtering.has_ends && end < 2; end++) {
        const int64_t first = end * (filtering.shape.dims[filtering.axis] - task.halo);
        inputs[1 + end] = inputs[0];
        selection_narrow(&inputs[1 + end].selection, filtering.axis, range_of(first, task.halo));
    }
    return product ? stream_to_output(call, &task, inputs, product, error)
                   : stream_to_sink(call, &task, inputs, sink, monitor, error);
}

bool filter_to_new_units(Call *call, const Image *images, int count, const ImageFilter *filter,
                         Error *error) {
    Product product = filter_product(images, filter);
    product.units = NULL;
    return run_filter(call, images, count, filter, &product, NULL, (Monitor){0}, error);
}

bool filter_to_sink(Call *call, const Image *images, int count, const ImageFilter *filter,
                    const Sink *sink, Monitor monitor, Error *error) {
    return run_filter(call, images, count, filter, NULL, sink, monitor, error);
}

bool filter_by_squares(Call *call, const Image *images, int count, const ImageFilter *filter,
                       bool keeps_units, Error *error) {
    Squaring squaring = {filter, images, .count = count};
    ImageFilter checked = *filter;
    checked.state = &squaring;
    checked.apply = check_and_apply;
    checked.scratch_bytes = squaring_bytes;
    return keeps_units ? filter_image(call, images, &checked, error)
                       : filter_to_new_units(call, images, count, &checked, error);
}

bool filter_image(Call *call, const Image *image, const ImageFilter *filter, Error *error) {
    const Product product = filter_product(image, filter);
    return run_filter(call, image, 1, filter, &product, NULL, (Monitor){0}, error);
}
