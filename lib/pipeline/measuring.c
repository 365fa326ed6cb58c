#include "lib/pipeline/measuring.h"

#include "lib/formula/convert.h"

typedef struct {
    Device *device;
    Measurer measure;
    void *state;
    int count;
    int64_t row_bytes;
} Measuring;

static bool measure_slab(void *state, const Slab *slab, Error *error) {
    const Measuring *self = state;
    Workspace workspace = {.device = self->device, .error = error};
    Tensor plain[2];
    for (int i = 0; i < self->count; i++) {
        plain[i] = plain_tensor(&workspace, &slab->inputs[i], slab->inputs[i].dtype);
    }
    const bool ok = !workspace.failed && self->measure(self->state, &plain[0],
                                                       self->count > 1 ? &plain[1] : NULL, error);
    workspace_free(&workspace);
    return ok;
}

static int64_t scratch_bytes(void *state, int64_t rows) {
    return rows * ((const Measuring *)state)->row_bytes + SMALL_BUFFERS;
}

Pass *plan_add_measuring(Plan *plan, const Source *sources, int count, Measurer measure,
                         void *state, Error *error) {
    const Shape shape = source_shape(sources);
    const int axis = axis_to_cut(&shape);
    Measuring *self = plan_allocate(plan, 1, sizeof *self, error);
    if (!self) {
        return NULL;
    }
    *self = (Measuring){plan->device, measure, state, .count = count};
    Pass pass = {
        state,
        .task = {self, measure_slab, scratch_bytes, {axis, axis}, .whole = WHOLE_IF_IN_PLACE}};
    for (int i = 0; i < count; i++) {
        pass.sources[i] = sources[i];
        self->row_bytes += shape_count(&shape) / shape.dims[axis] * dtype_size(sources[i].dtype);
    }
    return plan_add(plan, &pass, error);
}

static bool add_moments(void *moments, const Tensor *values, const Tensor *others, Error *error) {
    return moments_add(moments, values, others, error);
}

Pass *plan_add_moments(Plan *plan, const Source *sources, int count, Moments *moments,
                       Error *error) {
    return plan_add_measuring(plan, sources, count, add_moments, moments, error);
}
