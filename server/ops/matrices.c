#include "server/ops/matrices.h"

#include "lib/sparse/convert.h"
#include "server/ops/csr_group.h"
#include "server/ops/early.h"
#include "server/ops/stream.h"

const char *const CSR_PART_NAMES[CSR_PART_COUNT] = {"indptr", "indices", "data"};

bool matrix_create(Call *call, CsrShape shape, Matrix *matrix, Error *error) {
    Array *array = csr_shape_check(shape, error) && early_require(call, false, error)
                       ? store_create_csr(call->service->store, shape, error)
                       : NULL;
    if (!array) {
        return false;
    }
    call->pinned[call->pinned_count++] = array;
    *matrix = (Matrix){{shape, array_tensor(array).buffer}, array};
    return true;
}

bool matrix_transposed(Call *call, const Matrix *matrix, Matrix *transpose, Error *error) {
    return matrix_create(call, csr_shape_transposed(matrix->csr.shape), transpose, error) &&
           csr_transpose(&transpose->csr, &matrix->csr, error);
}

static bool find_group(const Call *call, const cJSON *source, Path *group, Error *error) {
    return csr_group_find(call->service->options.roots, json_text(source, "file"),
                          json_text(source, "dataset"), group, error);
}

bool source_is_matrix(Call *call, const char *field) {
    const cJSON *source = json_get(call->params, field);
    Error unused;
    Path group;
    if (json_get(source, "file")) {
        return find_group(call, source, &group, &unused);
    }
    const Array *array = input_bound_array(call, field, &unused);
    return array && store_describe(call->service->store, array).is_csr;
}

static bool open_member(Call *call, const char *field, const Path *group, const char *name,
                        Input *input, Error *error) {
    Path dataset = *group;
    text_append(dataset.text, sizeof dataset.text, "/%s", name);
    return input_open_file(call, json_text(json_get(call->params, field), "file"), dataset.text,
                           field, input, error);
}

static bool load_group(Call *call, const char *field, Matrix *matrix, Error *error) {
    Path group;
    Input parts[CSR_PART_COUNT];
    Input lengths;
    bool ok = find_group(call, json_get(call->params, field), &group, error) &&
              open_member(call, field, &group, "shape", &lengths, error);
    for (CsrPart part = 0; ok && part < CSR_PART_COUNT; part++) {
        ok = open_member(call, field, &group, CSR_PART_NAMES[part], &parts[part], error);
    }
    if (!ok) {
        return false;
    }
    const double *dims =
        shape_count(&lengths.whole) == 2 ? input_read_list(call, &lengths, error) : NULL;
    if (!dims || !(dims[0] >= 1 && dims[1] >= 1 && dims[0] + dims[1] < 1e15)) {
        return FAIL(error, ERROR_SHAPE_MISMATCH, "%.300s/shape must be two positive lengths.",
                    group.text);
    }
    return matrix_from_parts(call, parts, &(Shape){2, {(int64_t)dims[0], (int64_t)dims[1]}}, matrix,
                             error);
}

static bool pin_array(Call *call, const char *field, Matrix *matrix, Error *error) {
    Store *store = call->service->store;
    Array *array = input_bound_array(call, field, error);
    if (!array) {
        return false;
    }
    const ArrayInfo info = store_describe(store, array);
    if (!info.is_csr) {
        return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                    "\"%s\" is dense, and must be CSR. sparsify makes one of it.", info.name);
    }
    if (!store_hold_on_device(store, array, error)) {
        return false;
    }
    call->pinned[call->pinned_count++] = array;
    *matrix = (Matrix){
        {{info.shape.dims[0], info.shape.dims[1], info.nnz}, array_tensor(array).buffer}, array};
    return true;
}

bool matrix_open(Call *call, const char *field, Matrix *matrix, Error *error) {
    const cJSON *source = json_get(call->params, field);
    if (json_get(source, "select")) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, field,
                       "A CSR matrix is taken whole. Leave \"select\" out.");
    }
    return (early_require(call, false, error) &&
            (json_get(source, "file") ? load_group : pin_array)(call, field, matrix, error)) ||
           BLAME(error, field);
}

Input matrix_part(const Matrix *matrix, CsrPart part) {
    Input input = {CSR_PART_NAMES[part],
                   DTYPE_INT32,
                   {1, {csr_elements(matrix->csr.shape)}},
                   .array = matrix->array};
    input.selection = selection_all(&input.whole);
    selection_narrow(&input.selection, 0, csr_part(matrix->csr.shape, part));
    return input;
}

void matrix_report(Call *call, CsrShape shape) {
    json_set(call->result, "shape", json_shape(&(Shape){2, {shape.rows, shape.columns}}));
    json_set_integer(call->result, "nnz", shape.count);
}

static bool save_group(Call *call, const Matrix *matrix, Error *error) {
    const CsrShape shape = matrix->csr.shape;
    Path names[CSR_PART_COUNT + 1];
    OutputContents contents = {.array_count = CSR_PART_COUNT + 1};
    for (int i = 0; i <= CSR_PART_COUNT; i++) {
        const bool is_shape = i == CSR_PART_COUNT;
        names[i] = output_dataset(call, "output");
        text_append(names[i].text, sizeof names[i].text, "/%s",
                    is_shape ? "shape" : CSR_PART_NAMES[i]);
        contents.arrays[i] = (OutputArray){names[i].text,
                                           i == CSR_DATA ? DTYPE_FLOAT32 : DTYPE_INT32,
                                           {1, {is_shape ? 2 : csr_part(shape, i).count}}};
    }
    Writer *file = output_open_hdf5(call, "output", contents, error);
    const int32_t lengths[] = {(int32_t)shape.rows, (int32_t)shape.columns};
    const Box both = box_all(&contents.arrays[CSR_PART_COUNT].shape);
    bool ok = file && writer_write(file, CSR_PART_COUNT, &contents.arrays[CSR_PART_COUNT].shape,
                                   &both, lengths, error);
    for (CsrPart part = 0; ok && part < CSR_PART_COUNT; part++) {
        const Input input = matrix_part(matrix, part);
        const SlabTask task = copying_task(&input);
        ok = stream_to_sink(
            call, &task, &input, &(Sink){.writer = file, .index = (int)part, .field = "output"},
            monitor_part(&call->report->monitor, (int)part / 3.0, (part + 1) / 3.0), error);
    }
    return ok;
}

bool matrix_deliver(Call *call, const Matrix *matrix, Error *error) {
    json_set_text(call->result, "kind", "csr");
    json_set_text(call->result, "dtype", dtype_name(DTYPE_FLOAT32));
    matrix_report(call, matrix->csr.shape);
    return device_finish(call->device, error) &&
           (output_adopt(call, "output", matrix->array) || save_group(call, matrix, error));
}
