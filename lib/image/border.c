#include "lib/image/border.h"

const char *const BORDER_NAMES[] = {"reflect",       "constant",    "nearest",   "mirror", "wrap",
                                    "grid-constant", "grid-mirror", "grid-wrap", NULL};

bool border_is_constant(Border border) {
    return border.mode == BORDER_CONSTANT || border.mode == BORDER_GRID_CONSTANT;
}

bool border_wraps(Border border) {
    return border.mode == BORDER_WRAP || border.mode == BORDER_GRID_WRAP;
}

Window window_of(const int64_t taps[3]) {
    return (Window){{taps[0], taps[1], taps[2]}, {taps[0] / 2, taps[1] / 2, taps[2] / 2}};
}

int64_t window_count(const Window *window) {
    return window->taps[0] * window->taps[1] * window->taps[2];
}

Shape window_shape(const Window *window) {
    return (Shape){4, {1, window->taps[0], window->taps[1], window->taps[2]}};
}

void window_reach(const Window *window, int64_t reach[3]) {
    for (int axis = 0; axis < 3; axis++) {
        reach[axis] = window->taps[axis] / 2;
    }
}

cl_int4 as_int4(const int64_t zyx[3]) {
    return (cl_int4){{(cl_int)zyx[2], (cl_int)zyx[1], (cl_int)zyx[0], 0}};
}

int64_t image_bytes(const Shape *shape) {
    return shape_count(shape) * (int64_t)sizeof(float);
}

Shape padded_shape(const Shape *shape, const Window *window, const Tiling *tiling) {
    const int64_t multiples[] = {1, tiling ? tiling->rows : 1, tiling ? tiling->width : 1};
    Shape padded = *shape;
    for (int axis = 0; axis < 3; axis++) {
        padded.dims[1 + axis] =
            round_up(shape->dims[1 + axis], multiples[axis]) + window->taps[axis] - 1;
    }
    return padded;
}

static cl_int4 stacked_size(const Tensor *image) {
    cl_int4 size = size_of(&image->layout.shape);
    size.s[2] *= size.s[3];
    return size;
}

bool pad_image(const Tensor *padded, const Tensor *image, const Window *window, Border border,
               Error *error) {
    Device *device = image->buffer->device;
    const Tiling tiling =
        tiling_of(device, run_width(device, 1), 4, USUAL_ACROSS, "%s -DAS_KEYS=%d",
                  tensor_input_option(image->dtype), padded->dtype == DTYPE_INT32);
    const Launch launch = launch_runs("image/pad.cl", "pad", &tiling, stacked_size(padded));
    return LAUNCH(device, &launch, error, ARG_BUFFER(padded->buffer), ARG_BUFFER(image->buffer),
                  ARG(cl_int4, stacked_size(padded)), ARG(cl_int4, stacked_size(image)),
                  ARG_ZYX(window->before), ARG_INT(border.mode), ARG_FLOAT(border.constant));
}
