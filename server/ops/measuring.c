#include "server/ops/measuring.h"

#include "lib/formula/convert.h"

typedef struct {
    Device *device;
    Measurer measure;
    void *state;
    int count;
    int64_t row_bytes;
} Pass;

static bool measure_slab(void *state, const Slab *slab, Error *error) {
    const Pass *pass = state;
    Workspace workspace = {.device = pass->device, .error = error};
    Tensor plain[2];
    for (int i = 0; i < pass->count; i++) {
        plain[i] = plain_tensor(&workspace, &slab->inputs[i], slab->inputs[i].dtype);
    }
    const bool ok = !workspace.failed && pass->measure(pass->state, &plain[0],
                                                       pass->count > 1 ? &plain[1] : NULL, error);
    workspace_free(&workspace);
    return ok;
}

static int64_t scratch_bytes(void *state, int64_t rows) {
    return rows * ((const Pass *)state)->row_bytes + SMALL_BUFFERS;
}

bool measure_inputs(Call *call, const Input *inputs, int count, Measurer measure, void *state,
                    Monitor monitor, Error *error) {
    const Shape shape = input_shape(inputs);
    const int axis = axis_to_cut(&shape);
    Pass pass = {call->device, measure, state, .count = count};
    for (int i = 0; i < count; i++) {
        pass.row_bytes += shape_count(&shape) / shape.dims[axis] * dtype_size(inputs[i].dtype);
    }
    const SlabTask task = {&pass,     measure_slab, scratch_bytes,
                           count - 1, {axis, axis}, .whole = WHOLE_IF_IN_PLACE};
    return stream_to_sink(call, &task, inputs, NULL, monitor, error);
}

static bool add_moments(void *moments, const Tensor *values, const Tensor *others, Error *error) {
    return moments_add(moments, values, others, error);
}

bool measure_moments(Call *call, const Input *inputs, int count, Moments *moments, Monitor monitor,
                     Error *error) {
    *moments = (Moments){0};
    return measure_inputs(call, inputs, count, add_moments, moments, monitor, error);
}
