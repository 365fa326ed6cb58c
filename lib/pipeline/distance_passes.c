// The squared distance separates by axes. One pass goes along the first axis, in slabs across it,
// and a second along the other two, so neither needs the whole array.

#include "lib/pipeline/distance_passes.h"

#include "lib/device/workspace.h"

#include <math.h>

#define OPERATIONS 60 // for each element and axis

typedef struct {
    Plan *plan;
    double sampling[3];
    Intermediate squares;
    int first_cut; // the axis that the first pass divides
} Distances;

static bool spread(const Distances *self, int axis, const Tensor *out, const Tensor *in,
                   const Monitor *monitor, Error *error) {
    Device *device = out->buffer->device;
    Tensor to = tensor_swap_axes(out, 0, axis);
    Tensor from = tensor_swap_axes(in, 0, axis);
    if (to.layout.shape.dims[2] == 1 || (axis == 2 && to.layout.shape.dims[1] > 1)) {
        to = tensor_swap_axes(&to, 1, 2);
        from = tensor_swap_axes(&from, 1, 2);
    }
    const Shape *shape = &to.layout.shape;
    const Launch launch =
        launch_lines("image/distance.cl", "spread_distances", tensor_input_option(in->dtype),
                     shape->dims[1], shape->dims[2]);
    Buffer *stack = buffer_new(device, shape_count(shape) * (int64_t)sizeof(cl_int), error);
    const bool ok =
        stack && LAUNCH_IN_PARTS(device, &launch, OPERATIONS * (double)shape_count(shape), monitor,
                                 error, ARG_TENSOR(&to), ARG_TENSOR(&from), ARG_BUFFER(stack),
                                 ARG_INT(shape->dims[0]), ARG_INT2(shape->dims[2], shape->dims[1]),
                                 ARG_FLOAT(pow(self->sampling[axis], 2)), ARG_INT(axis == 0),
                                 ARG_INT(axis == 2));
    buffer_free(stack);
    return ok;
}

static bool spread_first(void *state, const Slab *slab, Error *error) {
    return spread(state, 0, &slab->output, &slab->inputs[0], &slab->monitor, error);
}

// If the mask has no zero, every distance is infinite.
static bool warn_if_infinite(const Distances *self, const Tensor *distances, Error *error) {
    float first = 0;
    const bool ok =
        buffer_read_at(distances->buffer, distances->layout.offset * (int64_t)sizeof first, &first,
                       sizeof first, error);
    if (isinf(first)) {
        PLAN_WARN(self->plan, "The input has no zero, so every distance is infinite.");
    }
    return ok;
}

static bool spread_rest(void *state, const Slab *slab, Error *error) {
    const Monitor early = monitor_part(&slab->monitor, 0, 0.5);
    const Monitor late = monitor_part(&slab->monitor, 0.5, 1);
    const bool is_image = slab->output.layout.shape.dims[1] == 1;
    Tensor between = slab->inputs[0];
    const bool ok = (is_image || (tensor_new(&between, slab->output.buffer->device, DTYPE_FLOAT32,
                                             slab->output.layout.shape, error) &&
                                  spread(state, 1, &between, &slab->inputs[0], &early, error))) &&
                    spread(state, 2, &slab->output, &between, &late, error) &&
                    (slab->rows.start > 0 || warn_if_infinite(state, &slab->output, error));
    buffer_free(is_image ? NULL : between.buffer);
    return ok;
}

static int64_t slab_bytes(const Distances *self, int axis, int64_t rows) {
    const Shape *shape = &self->squares.shape;
    return shape_count(shape) / shape->dims[axis] * rows * (int64_t)sizeof(float);
}

static int64_t first_bytes(void *state, int64_t rows) {
    return slab_bytes(state, ((const Distances *)state)->first_cut, rows);
}

static int64_t rest_bytes(void *state, int64_t rows) {
    return 2 * slab_bytes(state, 0, rows);
}

bool distance_plan(Plan *plan, const Source *mask, const double sampling[3], Error *error) {
    Distances *self = plan_allocate(plan, 1, sizeof *self, error);
    if (!self) {
        return false;
    }
    Source volume = *mask;
    const bool is_image = volume.selection.ndim == 2;
    if (is_image) {
        selection_insert_axis(&volume.selection, 1);
    }
    const Shape shape = source_shape(&volume);
    *self = (Distances){plan,
                        {sampling[is_image], sampling[1], sampling[2]},
                        {DTYPE_FLOAT32, .shape = shape},
                        shape.dims[1] > 1 ? 1 : 2};
    const double arithmetic = OPERATIONS * (double)shape_count(&shape);
    Product product = product_like(mask);
    product.dtype = DTYPE_FLOAT32;
    description_forget_values(&product.description);
    return plan_add(
               plan,
               &(Pass){.task = {self, spread_first, first_bytes, .input_axes = {self->first_cut},
                                self->first_cut, .output_shape = shape},
                       .sources = {volume},
                       .intermediate = &self->squares,
                       .arithmetic = arithmetic},
               error) &&
           plan_add(plan,
                    &(Pass){.task = {self, spread_rest, rest_bytes, .output_shape = shape},
                            .sources = {source_of_intermediate("input", &self->squares)},
                            .product = product,
                            .arithmetic = 2 * arithmetic},
                    error);
}
