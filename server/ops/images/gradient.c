// gradient and divergence.

#include "lib/linop/gradient.h"
#include "server/ops/images/image.h"

static const Param SYMMETRIC_PARAM[] = {
    {"symmetric", &BOOLEAN_TYPE, .fallback = "false",
     .help = "Go between vector fields and symmetric tensors, as TGV does, and not between arrays "
             "and vector fields."},
    {0},
};

typedef struct {
    Gradient gradient;
    bool transposed;
} Differentiation;

static bool differentiate_slab(void *state, const ImageSlab *slab, Error *error) {
    const Differentiation *self = state;
    const int64_t *dims = slab->inputs[0].layout.shape.dims;
    Linop *linop = gradient_new(self->gradient, (Shape){3, {dims[1], dims[2], dims[3]}}, error);
    const bool ok = linop && (self->transposed ? linop->adjoint : linop->forward)(
                                 linop, slab->output.buffer, slab->inputs[0].buffer, error);
    linop_free(linop);
    return ok;
}

static bool plan_op(Call *call, bool transposed, Error *error) {
    static const char *const SHAPES[] = {"(y, x) or (z, y, x)", "(2, y, x) or (3, z, y, x)",
                                         "(3, y, x) or (6, z, y, x)"};
    Gradient gradient = {0, param_flag(call->params, "symmetric", false), transposed ? -1 : 1};
    const int order = gradient.symmetric + transposed;
    const int leading = order > 0;
    Source input;
    ImageSource image;
    if (!input_open(call, "input", &input, error) ||
        !source_expect(&input, 2 + leading, 3 + leading, SHAPES[order], error) ||
        !image_from(&input, input.selection.ndim - leading, &image, error)) {
        return false;
    }
    gradient.axes = image.axes;
    if (image.shape.dims[0] != gradient_components(gradient, transposed)) {
        return source_expect(&input, 0, 0, SHAPES[order], error);
    }
    Differentiation *state = call_new_state(call, sizeof *state, error);
    if (!state) {
        return false;
    }
    *state = (Differentiation){gradient, transposed};
    const ImageFilter filter = {state, differentiate_slab, .halo = {1, 1, 1},
                                .components = gradient_components(gradient, !transposed)};
    return plan_add_filter(&call->plan, &image, 1, &filter, error);
}

static bool plan_gradient(Call *call, Error *error) {
    return plan_op(call, false, error);
}

static bool plan_divergence(Call *call, Error *error) {
    return plan_op(call, true, error);
}

const Op GRADIENT_OP = {
    .name = "gradient",
    .summary = "Take forward differences, zero at the last index; or the symmetric part of a "
               "vector field's backward ones.",
    .gives = "A component for each axis; if symmetric, the diagonal and then the pairs of axes, "
             "times the root of 2.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, SYMMETRIC_PARAM}},
    .plan = plan_gradient,
};

const Op DIVERGENCE_OP = {
    .name = "divergence",
    .summary = "Apply the negative transpose of gradient.",
    .gives = "An image or a volume; if symmetric, a vector field.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, SYMMETRIC_PARAM}},
    .plan = plan_divergence,
};
