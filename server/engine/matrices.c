#include "server/engine/matrices.h"

#include "lib/sparse/convert.h"
#include "server/engine/intermediate.h"
#include "server/engine/output.h"
#include "server/engine/stream.h"

const char *const CSR_PART_NAMES[CSR_PART_COUNT] = {"indptr", "indices", "data"};

static void release(void *state) {
    Matrix *matrix = state;
    intermediate_free(matrix->call, &matrix->elements);
}

Matrix *matrix_new(Call *call, CsrShape shape, Error *error) {
    Matrix *matrix = plan_allocate_state(&call->plan, sizeof *matrix, release, error);
    if (matrix) {
        *matrix = (Matrix){{.shape = shape}, call, {.dtype = DTYPE_INT32}};
    }
    return matrix;
}

bool matrix_allocate(Matrix *matrix, Error *error) {
    const bool ok = csr_shape_check(matrix->csr.shape, error) &&
                    (matrix->elements.array =
                         store_create_csr(matrix->call->engine.store, matrix->csr.shape, error));
    matrix->csr.buffer = ok ? array_tensor(matrix->elements.array).buffer : NULL;
    return ok;
}

Source matrix_part(Matrix *matrix, CsrPart part) {
    matrix->elements.shape = (Shape){1, {csr_elements(matrix->csr.shape)}};
    const Source all = source_of_intermediate(CSR_PART_NAMES[part], &matrix->elements);
    return source_narrow(&all, 0, csr_part(matrix->csr.shape, part));
}

void matrix_report(Call *call, CsrShape shape) {
    json_set(call->result, "shape", json_shape(&(Shape){2, {shape.rows, shape.columns}}));
    json_set_integer(call->result, "nnz", shape.count);
}

static bool transpose(void *state, Pass *pass, Error *error) {
    (void)pass;
    Matrix **pair = state;
    return matrix_allocate(pair[1], error) && csr_transpose(&pair[1]->csr, &pair[0]->csr, error);
}

Matrix *plan_transpose(Matrix *matrix, Error *error) {
    Plan *plan = &matrix->call->plan;
    Matrix **pair = plan_allocate(plan, 2, sizeof(Matrix *), error);
    if (!pair) {
        return NULL;
    }
    pair[0] = matrix;
    pair[1] = matrix_new(matrix->call, csr_shape_transposed(matrix->csr.shape), error);
    return pair[1] && plan_add_step(plan, transpose, pair, error) ? pair[1] : NULL;
}

static bool save_group(Call *call, Matrix *matrix, Error *error) {
    const CsrShape shape = matrix->csr.shape;
    DatasetName names[CSR_PART_COUNT + 1];
    OutputContents contents = {.array_count = CSR_PART_COUNT + 1};
    for (int i = 0; i <= CSR_PART_COUNT; i++) {
        const bool is_shape = i == CSR_PART_COUNT;
        names[i] = dataset_under(output_dataset(call, "output").text,
                                 is_shape ? "shape" : CSR_PART_NAMES[i]);
        contents.arrays[i] = (OutputArray){names[i].text,
                                           i == CSR_DATA ? DTYPE_FLOAT32 : DTYPE_INT32,
                                           {1, {is_shape ? 2 : csr_part(shape, i).count}}};
    }
    const int32_t lengths[] = {(int32_t)shape.rows, (int32_t)shape.columns};
    const Shape *pair = &contents.arrays[CSR_PART_COUNT].shape;
    const Box both = box_all(pair);
    Product product = {.field = "output", .contents = &contents};
    Sink sink;
    bool ok = output_open(call, &product, (Headroom){0}, &sink, error) &&
              writer_write(sink.writer, CSR_PART_COUNT, pair, &both, lengths, error);
    for (; ok && product.index < CSR_PART_COUNT; product.index++) {
        const Source part = matrix_part(matrix, product.index);
        Pass copying = pass_copying(&part);
        copying.product = product;
        copying.monitor = call_take_progress(call, 1.0 / (CSR_PART_COUNT - product.index));
        ok = stream_pass(call, &copying, error);
    }
    return ok;
}

static bool deliver(void *state, Pass *pass, Error *error) {
    (void)pass;
    Matrix *matrix = state;
    Call *call = matrix->call;
    json_set_text(call->result, "kind", "csr");
    json_set_text(call->result, "dtype", dtype_name(DTYPE_FLOAT32));
    matrix_report(call, matrix->csr.shape);
    return device_finish(call->plan.device, error) &&
           (output_adopt(call, "output", matrix->elements.array) ||
            save_group(call, matrix, error));
}

bool plan_matrix_output(Matrix *matrix, Error *error) {
    Call *call = matrix->call;
    return (json_text(call->params, "output") || output_expect_hdf5(call, "output", error)) &&
           plan_add_step(&call->plan, deliver, matrix, error);
}
