#include "server/ops/array_params.h"
#include "server/ops/stream.h"

static bool copy_slab(void *state, const Slab *slab, Error *error) {
    (void)state;
    return tensor_copy(&slab->output, &slab->input, NULL, error);
}

// The outermost axis reads and writes in the longest runs, if it can be cut finely enough.
static int axis_to_cut(const Shape *shape) {
    int axis = 0;
    for (int next = 1; next < shape->ndim && shape->dims[axis] < 32; next++) {
        axis = shape->dims[next] > shape->dims[axis] ? next : axis;
    }
    return axis;
}

static bool run(Call *call, Error *error) {
    Input input;
    if (!input_open(call, "input", &input, error)) {
        return false;
    }
    const Product product = {.dtype = input.dtype, .shape = input_shape(&input)};
    if (product.shape.ndim == 0) {
        selection_insert_axis(&input.selection, 0);
    }
    const Shape shape = input_shape(&input);
    const SlabTask task = {.compute = copy_slab,
                           .input_axis = axis_to_cut(&shape),
                           .output_axis = axis_to_cut(&shape),
                           .output_dtype = input.dtype,
                           .output_shape = shape};
    return stream_to_output(call, &task, &input, &product, error);
}

const Op COPY_OP = {
    .name = "copy",
    .summary = "Load, save, crop or change the file format of an array.",
    .gives = "The selected elements.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM}},
    .run = run,
};
