// median and kuwahara: filters that choose within a window.

#include "lib/image/nonlinear.h"
#include "server/ops/images/image.h"

#include <inttypes.h>

#define MOST_IN_WINDOW 65536

static const Param MEDIAN_PARAMS[] = {
    {"size", &INTEGERS_TYPE, .fallback = "3", .least = 1, .most = MOST_IN_WINDOW,
     .help = "The window's side, or one for each axis: [1, 3, 3] keeps slices apart."},
    {0},
};

static const Param KUWAHARA_PARAMS[] = {
    {"size", &INTEGERS_TYPE, .fallback = "5", .least = 1, .most = MOST_IN_WINDOW,
     .help = "The window's odd side, or one for each axis."},
    {0},
};

typedef struct {
    bool is_median;
    Window window;
    Border border;
} Choosing;

static bool choose_in_slab(void *state, const ImageSlab *slab, Error *error) {
    const Choosing *self = state;
    return (self->is_median ? median_filter : kuwahara_filter)(
        &slab->output, &slab->inputs[0], &self->window, self->border, &slab->monitor, error);
}

static int64_t scratch_bytes(void *state, const Device *device, const Shape *shape) {
    return nonlinear_filter_bytes(device, shape, &((Choosing *)state)->window);
}

static bool plan_op(Call *call, bool is_median, Error *error) {
    ImageSource image;
    int64_t taps[] = {1, 1, 1};
    Choosing *self = call_new_state(call, sizeof *self, error);
    if (!self || !image_open(call, "input", &image, error) ||
        !read_integers_per_axis(call, "size", image.axes, taps, error)) {
        return false;
    }
    *self = (Choosing){is_median, .window = window_of(taps)};
    if (window_count(&self->window) > MOST_IN_WINDOW) {
        return FAIL_AT(error, ERROR_TOO_LARGE, "size",
                       "The window holds %" PRId64 " elements, and the most is %d.",
                       window_count(&self->window), MOST_IN_WINDOW);
    }
    if (!is_median && window_count(&self->window) % 2 == 0) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "size",
                       "\"size\" must be odd, so that the window has a centre.");
    }
    ImageFilter filter = {self,
                          choose_in_slab,
                          .scratch_bytes = scratch_bytes,
                          .takes_any_type = is_median,
                          .squares = !is_median,
                          .keeps_units = true,
                          .may_shift = taps[2] % 2 == 0,
                          .components = 1,
                          .output_dtype = is_median ? image.source.dtype : DTYPE_FLOAT32};
    if (!read_border(call, filter.output_dtype, &self->border, error)) {
        return false;
    }
    filter.wraps = border_wraps(self->border);
    window_reach(&self->window, filter.halo);
    return plan_add_filter(&call->plan, &image, 1, &filter, error);
}

static bool median(Call *call, Error *error) {
    return plan_op(call, true, error);
}

static bool kuwahara(Call *call, Error *error) {
    return plan_op(call, false, error);
}

const Op MEDIAN_OP = {
    .name = "median",
    .summary =
        "Replace each element by the median of its window, which removes outliers and keeps edges.",
    .gives = "The filtered array, in the input's type.",
    .params = {{FILTER_PARAMS, MEDIAN_PARAMS}},
    .plan = median,
};

const Op KUWAHARA_OP = {
    .name = "kuwahara",
    .summary = "Replace each element by the mean of the most even corner of its window, which "
               "sharpens edges.",
    .gives = "The filtered array.",
    .params = {{FILTER_PARAMS, KUWAHARA_PARAMS}},
    .plan = kuwahara,
};
