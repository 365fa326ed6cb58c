// mean, gaussian, normalize_local, sobel and structure_tensor: filters that go one axis at a time.

#include "lib/image/gaussian.h"
#include "server/ops/images/image.h"

#include <math.h>

static const Param MEAN_PARAMS[] = {
    {"size", &INTEGERS_TYPE, .fallback = "3", .least = 1, .most = 16384,
     .help = "The window's side, or one for each axis."},
    {0},
};

#define GAUSSIAN_PARAMS(by_default)                                                                \
    {"sigma",                                                                                      \
     &NUMBERS_TYPE,                                                                                \
     .fallback = (by_default),                                                                     \
     .least = 0,                                                                                   \
     .most = 1000,                                                                                 \
     .help = "The Gaussian's deviation in pixels, or one for each axis: [0, 2, 2] keeps slices "   \
             "apart."},                                                                            \
    {                                                                                              \
        "truncate", &NUMBER_TYPE, .fallback = "4", .least = 0, .most = 8,                          \
                                  .help = "Where the Gaussian ends, in deviations."                \
    }
static const Param NARROW_PARAMS[] = {GAUSSIAN_PARAMS("1"), {0}};
static const Param WIDE_PARAMS[] = {GAUSSIAN_PARAMS("10"), {0}};

static const Param SOBEL_PARAMS[] = {
    {"axis", &INTEGER_TYPE, .fallback = "-1", .least = -3, .most = 2,
     .help = "The axis of the derivative; negative ones count from the end."},
    {0},
};

typedef struct {
    ImageSource image;
    Separable kernel;
    Border border;
    ImageFilter filter;
} Smoothing;

static bool blur_slab(void *state, const ImageSlab *slab, Error *error) {
    const Smoothing *self = state;
    return correlate_separable(&slab->output, &slab->inputs[0], &self->kernel, self->border,
                               &slab->monitor, error);
}

static bool normalize_slab(void *state, const ImageSlab *slab, Error *error) {
    const Smoothing *self = state;
    return normalize_locally(&slab->output, &slab->inputs[0], &self->kernel, self->border,
                             &slab->monitor, error);
}

static bool structure_slab(void *state, const ImageSlab *slab, Error *error) {
    const Smoothing *self = state;
    return structure_tensor(&slab->output, &slab->inputs[0], self->image.axes, &self->kernel,
                            self->border, &slab->monitor, error);
}

// A Gaussian if the op has a sigma, and else a box.
static bool open_smoothing(Call *call, Smoothing *self, Error *error) {
    const bool is_gaussian = json_get(call->params, "sigma") != NULL;
    double widths[] = {!is_gaussian, 0, 0};
    if (!image_open(call, "input", &self->image, error) ||
        !read_border(call, DTYPE_FLOAT32, &self->border, error) ||
        !read_per_axis(call, is_gaussian ? "sigma" : "size", self->image.axes, widths, error)) {
        return false;
    }
    int64_t taps[3];
    for (int axis = 0; axis < 3; axis++) {
        taps[axis] = is_gaussian
                         ? gaussian_taps(widths[axis], param_number(call->params, "truncate", 0))
                         : (int64_t)widths[axis];
        double *weights = plan_allocate(&call->plan, taps[axis], sizeof *weights, error);
        if (!weights) {
            return false;
        }
        gaussian_weights(is_gaussian ? widths[axis] : INFINITY, taps[axis], weights);
        self->kernel.weights[axis] = taps[axis] > 1 ? weights : NULL;
    }
    self->kernel.window = window_of(taps);
    self->filter = (ImageFilter){self, blur_slab, .scratch_images = 1,
                                 .wraps = border_wraps(self->border), .components = 1};
    window_reach(&self->kernel.window, self->filter.halo);
    return true;
}

static bool blur(Call *call, Error *error) {
    Smoothing *self = call_new_state(call, sizeof *self, error);
    if (!self || !open_smoothing(call, self, error)) {
        return false;
    }
    self->filter.keeps_units = true;
    return plan_add_filter(&call->plan, &self->image, 1, &self->filter, error);
}

static bool normalize_local(Call *call, Error *error) {
    Smoothing *self = call_new_state(call, sizeof *self, error);
    if (!self || !open_smoothing(call, self, error)) {
        return false;
    }
    self->filter.apply = normalize_slab;
    self->filter.scratch_images = 3;
    for (int axis = 0; axis < 3; axis++) {
        self->filter.halo[axis] *= 2;
    }
    self->filter.squares = true;
    return plan_add_filter(&call->plan, &self->image, 1, &self->filter, error);
}

static bool find_structure(Call *call, Error *error) {
    Smoothing *self = call_new_state(call, sizeof *self, error);
    if (!self || !open_smoothing(call, self, error)) {
        return false;
    }
    const int axes = self->image.axes;
    self->filter.apply = structure_slab;
    self->filter.scratch_images = axes + 3;
    self->filter.components = axes * (axes + 1) / 2;
    for (int axis = 0; axis < 3; axis++) {
        self->filter.halo[axis]++;
    }
    self->filter.squares = true;
    return plan_add_filter(&call->plan, &self->image, 1, &self->filter, error);
}

static bool differentiate(Call *call, Error *error) {
    Smoothing *self = call_new_state(call, sizeof *self, error);
    if (!self || !image_open(call, "input", &self->image, error) ||
        !read_border(call, DTYPE_FLOAT32, &self->border, error)) {
        return false;
    }
    const int axes = self->image.axes;
    const int axis = (int)param_integer(call->params, "axis", -1);
    if (axis < -axes || axis >= axes) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "axis", "The input has %d axes, and no axis %d.",
                       axes, axis);
    }
    self->kernel = sobel_kernel(axis < 0 ? 3 + axis : 3 - axes + axis, axes);
    self->filter = (ImageFilter){self, blur_slab, .scratch_images = 1,
                                 .wraps = border_wraps(self->border), .components = 1};
    window_reach(&self->kernel.window, self->filter.halo);
    return plan_add_filter(&call->plan, &self->image, 1, &self->filter, error);
}

const Op SOBEL_OP = {
    .name = "sobel",
    .summary = "Take Sobel's derivative along one axis, as scipy.ndimage.sobel does.",
    .gives = "The derivative, as float32.",
    .params = {{FILTER_PARAMS, SOBEL_PARAMS}},
    .plan = differentiate,
};

const Op MEAN_OP = {
    .name = "mean",
    .summary = "Replace each element by the mean of its window.",
    .gives = "The filtered array.",
    .params = {{FILTER_PARAMS, MEAN_PARAMS}},
    .plan = blur,
};

const Op GAUSSIAN_OP = {
    .name = "gaussian",
    .summary = "Smooth with a Gaussian.",
    .gives = "The filtered array.",
    .params = {{FILTER_PARAMS, NARROW_PARAMS}},
    .plan = blur,
};

const Op NORMALIZE_LOCAL_OP = {
    .name = "normalize_local",
    .summary = "Even out brightness and contrast: subtract the Gaussian mean, and divide by the "
               "Gaussian deviation.",
    .gives = "The normalised array; 0 where the input is flat.",
    .params = {{FILTER_PARAMS, WIDE_PARAMS}},
    .plan = normalize_local,
};

const Op STRUCTURE_TENSOR_OP = {
    .name = "structure_tensor",
    .summary = "Find the local orientation: the products of Sobel's derivatives, smoothed with a "
               "Gaussian.",
    .gives = "The components yy, yx, xx, or zz, zy, zx, yy, yx, xx, along a new first axis.",
    .params = {{FILTER_PARAMS, NARROW_PARAMS}},
    .plan = find_structure,
};
