// The ops that make, take apart and apply CSR matrices.

#include "lib/linop/matrix.h"
#include "lib/sparse/convert.h"
#include "server/ops/array_params.h"
#include "server/ops/delivery.h"
#include "server/ops/matrices.h"

static const Param EITHER_MATRIX_PARAMS[] = {
    {"input", &SOURCE_TYPE, .help = "The CSR matrix: a name, or a file's group of its parts."},
    {"matrix", &SOURCE_TYPE, .help = "Another name for input."},
    {0},
};

static bool open_either(Call *call, Matrix *matrix, Error *error) {
    const bool as_matrix = json_get(call->params, "matrix") != NULL;
    if (as_matrix == (json_get(call->params, "input") != NULL)) {
        return FAIL_AT(error, as_matrix ? ERROR_REPEATED_PARAMETER : ERROR_MISSING_PARAMETER,
                       "input", "%s needs one matrix, as \"input\" or as \"matrix\".",
                       call->op->name);
    }
    return matrix_open(call, as_matrix ? "matrix" : "input", matrix, error);
}

static const Param THRESHOLD_PARAM[] = {
    {"threshold", &NUMBER_TYPE, .fallback = "0", .least = 0, .most = 3e38,
     .help = "Elements of this magnitude or less are left out. NaN is kept."},
    {0},
};

static bool sparsify_slab(void *sparsifier, const Slab *slab, Error *error) {
    return sparsifier_take(sparsifier, &slab->inputs[0], slab->rows.start, error);
}

static bool sparsify(Call *call, Error *error) {
    Input input;
    if (!input_open(call, "input", &input, error) ||
        !input_expect(&input, 2, 2, "(row, column)", error)) {
        return false;
    }
    const Shape shape = input_shape(&input);
    Sparsifier sparsifier = {.csr.shape = {shape.dims[0], shape.dims[1], 0},
                             .threshold = param_number(call->params, "threshold", 0)};
    const SlabTask task = {.state = &sparsifier, .compute = sparsify_slab};
    const Monitor *monitor = &call->report->monitor;
    Matrix matrix = {0};
    bool ok = sparsifier_begin(&sparsifier, call->device, error) &&
              stream_to_sink(call, &task, &input, NULL, monitor_part(monitor, 0, 0.5), error) &&
              sparsifier_count(&sparsifier, error) &&
              matrix_create(call, sparsifier.csr.shape, &matrix, error);
    sparsifier.csr.buffer = matrix.csr.buffer;
    ok = ok && stream_to_sink(call, &task, &input, NULL, monitor_part(monitor, 0.5, 1), error);
    buffer_free(sparsifier.starts);
    return ok && matrix_deliver(call, &matrix, error);
}

const Op SPARSIFY_OP = {
    .name = "sparsify",
    .summary = "Turn a dense matrix into CSR.",
    .gives = "A CSR array, and its nnz.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, THRESHOLD_PARAM}},
    .run = sparsify,
};

static bool densify_slab(void *csr, const Slab *slab, Error *error) {
    return csr_densify(&slab->output, csr, slab->rows.start, error);
}

static bool densify(Call *call, Error *error) {
    Matrix matrix;
    if (!open_either(call, &matrix, error)) {
        return false;
    }
    const Product product = {.shape = {2, {matrix.csr.shape.rows, matrix.csr.shape.columns}}};
    return shape_check(&product.shape, error) &&
           stream_to_output(call,
                            &(SlabTask){&matrix.csr, densify_slab, .output_shape = product.shape},
                            NULL, &product, error);
}

const Op DENSIFY_OP = {
    .name = "densify",
    .summary = "Turn a CSR matrix into a dense one. Repeated indices add.",
    .gives = "The dense matrix.",
    .params = {{EITHER_MATRIX_PARAMS, OUTPUT_PARAM}},
    .run = densify,
};

static const Param PART_SOURCES[] = {
    {"data", &SOURCE_TYPE, .required = true, .help = "The stored elements."},
    {"indices", &SOURCE_TYPE, .required = true, .help = "The column of each."},
    {"indptr", &SOURCE_TYPE, .required = true,
     .help = "Where each row starts in them, and their count."},
    {"shape", &SIZE_TYPE, .least = 1, .most = CSR_LIMIT,
     .help = "[rows, columns]. Default: as few columns as the indices need."},
    {0},
};

static bool from_parts(Call *call, Error *error) {
    Input parts[CSR_PART_COUNT];
    for (CsrPart part = 0; part < CSR_PART_COUNT; part++) {
        if (!input_open(call, CSR_PART_NAMES[part], &parts[part], error)) {
            return false;
        }
    }
    const cJSON *given = json_get(call->params, "shape");
    const Shape shape = given ? shape_of_value(given) : (Shape){0};
    Matrix matrix;
    if (!matrix_from_parts(call, parts, given ? &shape : NULL, &matrix, error)) {
        return false;
    }
    json_set(call->params, "shape",
             json_shape(&(Shape){2, {matrix.csr.shape.rows, matrix.csr.shape.columns}}));
    return matrix_deliver(call, &matrix, error);
}

const Op CSR_FROM_PARTS_OP = {
    .name = "csr_from_parts",
    .summary = "Make a CSR matrix of SciPy's three arrays.",
    .gives = "A CSR array, and its nnz.",
    .params = {{PART_SOURCES, OUTPUT_PARAM}},
    .run = from_parts,
};

static const Param PART_SINKS[] = {
    {"data", &SINK_TYPE, .help = "Where the stored elements go. Default: a name is made up."},
    {"indices", &SINK_TYPE, .help = "Where their columns go. Default: a name is made up."},
    {"indptr", &SINK_TYPE, .help = "Where the rows' starts go. Default: a name is made up."},
    {0},
};

static bool to_parts(Call *call, Error *error) {
    Matrix matrix;
    if (!open_either(call, &matrix, error)) {
        return false;
    }
    matrix_report(call, matrix.csr.shape);
    bool ok = true;
    for (CsrPart part = 0; ok && part < CSR_PART_COUNT; part++) {
        const Input input = matrix_part(&matrix, part);
        const SlabTask task = copying_task(&input);
        const Product product = {part == CSR_DATA ? DTYPE_FLOAT32 : DTYPE_INT32, task.output_shape,
                                 .field = CSR_PART_NAMES[part]};
        ok = stream_to_output(call, &task, &input, &product, error);
    }
    return ok;
}

const Op CSR_PARTS_OP = {
    .name = "csr_parts",
    .summary = "Take a CSR matrix apart into SciPy's three arrays.",
    .gives = "data, indices and indptr; the matrix's shape and nnz.",
    .params = {{EITHER_MATRIX_PARAMS, PART_SINKS}},
    .run = to_parts,
};

static bool transpose(Call *call, Error *error) {
    Matrix matrix;
    Matrix transposed;
    return open_either(call, &matrix, error) &&
           matrix_transposed(call, &matrix, &transposed, error) &&
           matrix_deliver(call, &transposed, error);
}

const Op CSR_TRANSPOSE_OP = {
    .name = "csr_transpose",
    .summary = "Transpose a CSR matrix.",
    .gives = "A CSR array with sorted indices, and its nnz.",
    .params = {{EITHER_MATRIX_PARAMS, OUTPUT_PARAM}},
    .run = transpose,
};

static const Param PRODUCT_PARAMS[] = {
    {"matrix", &SOURCE_TYPE, .required = true,
     .help = "The CSR matrix: a name, or a file's group of its parts."},
    {"transpose", &BOOLEAN_TYPE, .fallback = "false",
     .help = "Multiply by its transpose. To do that often, keep the result of csr_transpose."},
    {0},
};

static bool multiply_slab(void *csr, const Slab *slab, Error *error) {
    return matrix_multiply(csr, &slab->output, &slab->inputs[0], error);
}

static int64_t multiply_scratch(void *csr, int64_t columns) {
    return matrix_multiply_bytes(csr, columns);
}

static bool spmv(Call *call, Error *error) {
    Input input;
    Matrix given;
    if (!input_open(call, "input", &input, error) ||
        !input_expect(&input, 1, 2, "a vector or a block of columns", error) ||
        !matrix_open(call, "matrix", &given, error)) {
        return false;
    }
    const bool transposed = param_flag(call->params, "transpose", false);
    const CsrShape shape = transposed ? csr_shape_transposed(given.csr.shape) : given.csr.shape;
    Product product = {.shape = input_shape(&input)};
    if (product.shape.dims[0] != shape.columns) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "input",
                       "A matrix of shape %s cannot multiply an input of shape %s.",
                       shape_text(&(Shape){2, {shape.rows, shape.columns}}).text,
                       shape_text(&product.shape).text);
    }
    product.shape.dims[0] = shape.rows;
    if (product.shape.ndim == 1) {
        selection_insert_axis(&input.selection, 1);
    }
    Matrix matrix = given;
    const SlabTask task = {&matrix.csr,
                           multiply_slab,
                           multiply_scratch,
                           .input_axes = {1},
                           .output_axis = 1,
                           .granule = FULL_LANES,
                           .output_shape = {2, {shape.rows, input_shape(&input).dims[1]}}};
    return shape_check(&product.shape, error) &&
           (!transposed || matrix_transposed(call, &given, &matrix, error)) &&
           stream_to_output(call, &task, &input, &product, error);
}

const Op SPMV_OP = {
    .name = "spmv",
    .summary = "Multiply a vector, or a block of columns, by a CSR matrix.",
    .gives = "matrix @ input.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, PRODUCT_PARAMS}},
    .run = spmv,
};
