#include "server/ops/array_params.h"
#include "server/ops/delivery.h"
#include "server/ops/matrices.h"

// A matrix that has a name already is copied, since an array has only one.
static bool copy_matrix(Call *call, Error *error) {
    Matrix from;
    if (!matrix_open(call, "input", &from, error)) {
        return false;
    }
    if (!json_text(call->params, "output") || json_get(json_get(call->params, "input"), "file")) {
        return matrix_deliver(call, &from, error);
    }
    Matrix to;
    if (!matrix_create(call, from.csr.shape, &to, error)) {
        return false;
    }
    const Tensor source = array_tensor(from.array);
    const Tensor target = array_tensor(to.array);
    return tensor_copy(&target, &source, NULL, error) && matrix_deliver(call, &to, error);
}

static bool run(Call *call, Error *error) {
    Input input;
    if (!input_open(call, "input", &input, error)) {
        return source_is_matrix(call, "input") && copy_matrix(call, error);
    }
    const Product product = product_like(&input);
    if (product.shape.ndim == 0) {
        selection_insert_axis(&input.selection, 0);
    }
    const SlabTask task = copying_task(&input);
    return stream_to_output(call, &task, &input, &product, error);
}

const Op COPY_OP = {
    .name = "copy",
    .summary = "Load, save, crop or change the file format of an array; load or save a CSR matrix.",
    .gives = "The selected elements.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM}},
    .run = run,
};
