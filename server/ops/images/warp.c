#include "server/ops/images/sampling.h"

static const Param WARP_PARAMS[] = {
    {"coordinates", &SOURCE_TYPE, .required = true,
     .help = "Where to read: along its first axis y and x, or z, y and x; its other axes are the "
             "output's."},
    {"transpose", &BOOLEAN_TYPE, .fallback = "false",
     .help = "Instead, spread the input's values to the coordinates, with the same weights."},
    {"shape", &SHAPE_TYPE, .least = 1, .most = LONGEST_IMAGE_SIDE,
     .help = "Of the transpose's output. Default: the input's."},
    {0},
};

typedef struct {
    Device *device;
    Sampling sampling;
    bool transposes;
    int64_t fixed_bytes, row_bytes;
} Warping;

static bool warp_slab(void *state, const Slab *slab, Error *error) {
    const Warping *self = state;
    Workspace workspace = {.device = self->device, .error = error};
    const Tensor in = plain_tensor(&workspace, &slab->inputs[0], slab->inputs[0].dtype);
    const Tensor coordinates = plain_tensor(&workspace, &slab->inputs[1], DTYPE_FLOAT32);
    const Tensor out = plain_room(&workspace, &slab->output);
    const bool ok = !workspace.failed &&
                    (self->transposes ? interpolate_transposed : interpolate_at)(
                        &out, &in, &coordinates, &self->sampling, error) &&
                    deliver_room(&slab->output, &out, error);
    workspace_free(&workspace);
    return ok;
}

static int64_t scratch_bytes(void *state, int64_t rows) {
    const Warping *self = state;
    return self->fixed_bytes + rows * self->row_bytes + SMALL_BUFFERS;
}

static bool plan_lookup(const Source *inputs, const Shape *points, Warping *self, SlabTask *task,
                        Error *error) {
    const int axes = self->sampling.axes;
    ImageSource image;
    task->output_axis = axis_to_cut(points);
    task->input_axes[1] = 1 + task->output_axis;
    task->rows = points->dims[task->output_axis];
    task->footprints[0] = WHOLE_FOOTPRINT;
    task->output_shape = *points;
    self->row_bytes = (axes + 1) * image_bytes(points) / task->rows;
    return source_expect(&inputs[0], axes, axes,
                         axes == 2 ? "(y, x), as the coordinates are"
                                   : "(z, y, x), as the coordinates are",
                         error) &&
           image_from(&inputs[0], axes, &image, error);
}

static bool plan_transpose(const Call *call, const Source *inputs, const Shape *points,
                           Warping *self, SlabTask *task, Error *error) {
    const int axes = self->sampling.axes;
    const Shape given = source_shape(&inputs[0]);
    if (!shape_equal(&given, points)) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "input",
                       "\"input\" has the shape %s, and the coordinates are those of %s.",
                       shape_text(&given).text, shape_text(points).text);
    }
    if (points->ndim != axes && !json_get(call->params, "shape")) {
        return FAIL_AT(error, ERROR_MISSING_PARAMETER, "shape",
                       "Give the \"shape\" to spread the values over.");
    }
    if (self->sampling.border.constant != 0) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "cval",
                       "With a constant but 0, warp is not linear and has no transpose.");
    }
    Shape shape = {4, {1, 1, 1, 1}};
    for (int axis = 0; points->ndim == axes && axis < axes; axis++) {
        shape.dims[4 - axes + axis] = points->dims[axis];
    }
    const bool ok = read_image_shape(call, axes, &shape, error);
    task->is_undivided = true;
    task->output_dtype = DTYPE_FLOAT32;
    task->output_shape = image_shape_for_users(&shape, axes);
    self->row_bytes = axes * image_bytes(points);
    return ok;
}

static bool plan_op(Call *call, Error *error) {
    static const char WANTED[] = "(2, ...) for an image or (3, ...) for a volume";
    Warping *self = call_new_state(call, sizeof *self, error);
    if (!self) {
        return false;
    }
    *self =
        (Warping){call->plan.device, .transposes = param_flag(call->params, "transpose", false)};
    if (json_get(call->params, "shape") && !self->transposes) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "shape",
                       "\"shape\" goes with \"transpose\". The coordinates give the output's.");
    }
    Source inputs[2];
    if (!input_open(call, "input", &inputs[0], error) ||
        !source_expect(&inputs[0], 1, MAX_DIMS, "an array", error) ||
        !input_open(call, "coordinates", &inputs[1], error) ||
        !source_expect(&inputs[1], 2, MAX_DIMS, WANTED, error)) {
        return false;
    }
    const Shape coordinates = source_shape(&inputs[1]);
    if (coordinates.dims[0] != 2 && coordinates.dims[0] != 3) {
        return source_expect(&inputs[1], 0, 0, WANTED, error);
    }
    Shape points = {.ndim = coordinates.ndim - 1};
    for (int axis = 0; axis < points.ndim; axis++) {
        points.dims[axis] = coordinates.dims[1 + axis];
    }
    self->fixed_bytes = box_count(&inputs[0].selection.box) * dtype_size(inputs[0].dtype);
    SlabTask task = {self, warp_slab, scratch_bytes, .whole = WHOLE_IF_IN_PLACE};
    if (!read_sampling(call, (int)coordinates.dims[0], inputs[0].dtype, &self->sampling,
                       &task.output_dtype, error) ||
        !(self->transposes ? plan_transpose(call, inputs, &points, self, &task, error)
                           : plan_lookup(inputs, &points, self, &task, error))) {
        return false;
    }
    const Product product = {task.output_dtype, task.output_shape, "output",
                             .description.units = source_describe(&inputs[0]).units};
    return plan_add(&call->plan,
                    &(Pass){.task = task, .sources = {inputs[0], inputs[1]}, .product = product},
                    error);
}

const Op WARP_OP = {
    .name = "warp",
    .summary = "Read an image or a volume at given coordinates, as scipy.ndimage.map_coordinates "
               "does; or apply the transpose.",
    .gives = "The values at the coordinates; or their sums, spread over an array.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, WARP_PARAMS, ORDER_PARAM, CONSTANT_BORDER}},
    .plan = plan_op,
};
