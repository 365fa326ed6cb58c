#include "server/engine/delivery.h"
#include "server/engine/input.h"
#include "server/engine/matrices.h"
#include "server/engine/matrix_input.h"
#include "server/params/places.h"

static bool copy_elements(void *state, Pass *pass, Error *error) {
    (void)pass;
    Matrix **pair = state;
    if (!matrix_allocate(pair[1], error)) {
        return false;
    }
    const Tensor from = array_tensor(pair[0]->elements.array);
    const Tensor to = array_tensor(pair[1]->elements.array);
    return tensor_copy(&to, &from, NULL, error);
}

// A matrix that has a name already is copied, because an array has only one name.
static bool plan_matrix_copy(Call *call, Error *error) {
    Matrix **pair = call_new_state(call, 2 * sizeof(Matrix *), error);
    if (!pair || !(pair[0] = plan_matrix_input(call, "input", error))) {
        return false;
    }
    if (!json_text(call->params, "output") || json_get(json_get(call->params, "input"), "file")) {
        return plan_matrix_output(pair[0], error);
    }
    return (pair[1] = matrix_new(call, pair[0]->csr.shape, error)) &&
           plan_add_step(&call->plan, copy_elements, pair, error) &&
           plan_matrix_output(pair[1], error);
}

static bool plan_copy(Call *call, Error *error) {
    Source input;
    if (!input_open(call, "input", &input, error)) {
        return source_is_matrix(call, "input") && plan_matrix_copy(call, error);
    }
    const Product product = product_like(&input);
    if (product.shape.ndim == 0) {
        selection_insert_axis(&input.selection, 0);
    }
    Pass pass = pass_copying(&input);
    pass.product = product;
    return plan_add(&call->plan, &pass, error);
}

const Op COPY_OP = {
    .name = "copy",
    .summary = "Load, save, crop or change the file format of an array; load or save a CSR matrix.",
    .gives = "The selected elements.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM}},
    .plan = plan_copy,
};
