#include "lib/image/fourier.h"
#include "server/ops/images/image.h"

#include <inttypes.h>

static const Param FFT_PARAMS[] = {
    {"axes", &INTEGERS_TYPE, .least = -MAX_DIMS, .most = MAX_DIMS - 1,
     .help = "The axes to transform; negative ones count from the end. Default: all."},
    {"inverse", &BOOLEAN_TYPE, .fallback = "false",
     .help = "Transform back, and divide by the count."},
    {"real", &BOOLEAN_TYPE, .fallback = "false",
     .help = "The signal is real, and the last of the axes holds only the frequencies from 0 up, "
             "as with rfftn and irfftn."},
    {"shift", &BOOLEAN_TYPE, .fallback = "false",
     .help = "The zero frequency lies in the middle, as with fftshift, but for the halved axis of "
             "a real signal."},
    {"length", &INTEGER_TYPE, .least = 1, .most = (double)LONGEST_TRANSFORM,
     .help = "Of the real signal that the inverse gives, along the last of the axes. Default: the "
             "even one."},
    {0},
};

typedef struct {
    Device *device;
    int count;
    Transform transforms[MAX_DIMS]; // in the order in which they run
    int64_t row_bytes, batch_bytes;
} Transforms;

// All but the first and the last run in place, in the output if that is complex.
static bool transform_slab(void *state, const Slab *slab, Error *error) {
    const Transforms *self = state;
    const Tensor *given = &slab->inputs[0];
    Workspace workspace = {.device = self->device, .error = error};
    Tensor from = plain_tensor(&workspace, given,
                               given->dtype == DTYPE_COMPLEX64 ? DTYPE_COMPLEX64 : DTYPE_FLOAT32);
    const Tensor out = plain_room(&workspace, &slab->output);
    const Tensor between = out.dtype == DTYPE_COMPLEX64 || self->count == 1
                               ? out
                               : workspace_tensor(&workspace, DTYPE_COMPLEX64, given->layout.shape);
    bool ok = !workspace.failed;
    for (int i = 0; ok && i < self->count; i++) {
        const Monitor part =
            monitor_part(&slab->monitor, (double)i / self->count, (i + 1.0) / self->count);
        const Tensor *to = i == self->count - 1 ? &out : &between;
        ok = fourier_transform(to, &from, &self->transforms[i], &part, error);
        from = *to;
    }
    ok = ok && deliver_room(&slab->output, &out, error);
    workspace_free(&workspace);
    return ok;
}

static int64_t scratch_bytes(void *state, int64_t rows) {
    const Transforms *self = state;
    return rows * self->row_bytes + self->batch_bytes + SMALL_BUFFERS;
}

static bool read_axes(const Call *call, const Shape *shape, Transforms *self, bool *is_transformed,
                      Error *error) {
    const cJSON *given = json_get(call->params, "axes");
    double axes[MAX_DIMS] = {0, 1, 2, 3, 4, 5, 6, 7};
    self->count = given ? list_length(given) : shape->ndim;
    bool ok = self->count <= shape->ndim;
    list_read(ok ? given : NULL, axes);
    for (int i = 0; ok && i < self->count; i++) {
        const int axis = (int)axes[i] + (axes[i] < 0 ? shape->ndim : 0);
        if ((ok = axis >= 0 && axis < shape->ndim && !is_transformed[axis])) {
            is_transformed[axis] = true;
            self->transforms[i] =
                (Transform){axis, shape->dims[axis], param_flag(call->params, "inverse", false),
                            .shifts = param_flag(call->params, "shift", false)};
        }
    }
    return ok ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "axes",
                   "\"axes\" must name axes of the shape %s, each once.", shape_text(shape).text);
}

// The halved axis comes first on the way there, and last on the way back.
static bool halve_last_axis(Call *call, const Source *input, Transforms *self, Product *product,
                            Error *error) {
    Transform last = self->transforms[self->count - 1];
    last.shifts = false;
    if (last.inverse) {
        last.length = param_integer(call->params, "length", max64(2 * (last.length - 1), 1));
        json_set_integer(call->used, "length", last.length);
        self->transforms[self->count - 1] = last;
        product->shape.dims[last.axis] = last.length;
        product->dtype = DTYPE_FLOAT32;
        return true;
    }
    self->transforms[self->count - 1] = self->transforms[0];
    self->transforms[0] = last;
    product->shape.dims[last.axis] = last.length / 2 + 1;
    return source_expect(input, 1, MAX_DIMS, "", error);
}

static bool plan_op(Call *call, Error *error) {
    Source input;
    if (!input_open(call, "input", &input, error)) {
        return false;
    }
    Source as_real = input;
    as_real.dtype = DTYPE_FLOAT32;
    const Shape shape = source_shape(&input);
    const bool is_real = param_flag(call->params, "real", false);
    if (json_get(call->params, "length") &&
        !(is_real && param_flag(call->params, "inverse", false))) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "length",
                       "\"length\" goes with \"real\" and \"inverse\".");
    }
    Transforms *self = call_new_state(call, sizeof *self, error);
    Product product = {.dtype = DTYPE_COMPLEX64, .shape = shape, .field = "output"};
    bool is_transformed[MAX_DIMS] = {0};
    if (!self || !source_expect(&as_real, 1, MAX_DIMS, "of one axis or more", error) ||
        !read_axes(call, &shape, self, is_transformed, error) ||
        (is_real && !halve_last_axis(call, &input, self, &product, error))) {
        return false;
    }
    self->device = call->plan.device;
    for (int i = 0; i < self->count; i++) {
        if (self->transforms[i].length > LONGEST_TRANSFORM) {
            return FAIL_AT(error, ERROR_TOO_LARGE, "input",
                           "A transform has at most %" PRId64 " points, not %" PRId64 ".",
                           LONGEST_TRANSFORM, self->transforms[i].length);
        }
        self->batch_bytes =
            max64(self->batch_bytes, fourier_bytes(call->plan.device, self->transforms[i].length));
    }
    Shape batches = shape;
    for (int axis = 0; axis < shape.ndim; axis++) {
        batches.dims[axis] = is_transformed[axis] ? 1 : shape.dims[axis];
    }
    const int axis = axis_to_cut(&batches);
    const int64_t rows = batches.dims[axis];
    // The input and the output may each need a copy. A real output needs a complex stage before it.
    self->row_bytes = (shape_count(&shape) * (max64(dtype_size(input.dtype), 4) +
                                              (product.dtype == DTYPE_FLOAT32 ? 8 : 0)) +
                       (rows > 1 ? shape_count(&product.shape) * dtype_size(product.dtype) : 0)) /
                      rows;
    const SlabTask task = {self,
                           transform_slab,
                           scratch_bytes,
                           .input_axes = {axis},
                           .output_axis = axis,
                           .whole = WHOLE_IF_IN_PLACE,
                           .is_undivided = rows == 1,
                           .output_dtype = product.dtype,
                           .output_shape = product.shape};
    return plan_add(&call->plan, &(Pass){.task = task, .sources = {input}, .product = product},
                    error);
}

const Op FFT_OP = {
    .name = "fft",
    .summary =
        "Take the discrete Fourier transform, of any length and along any axes, as numpy.fft does.",
    .gives = "complex64; float32 from the inverse of a real transform.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, FFT_PARAMS}},
    .plan = plan_op,
};
