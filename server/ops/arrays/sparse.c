// The ops that make, take apart and apply CSR matrices.

#include "lib/linop/matrix.h"
#include "lib/sparse/convert.h"
#include "server/engine/input.h"
#include "server/engine/matrix_input.h"
#include "server/params/places.h"

static const Param EITHER_MATRIX_PARAMS[] = {
    {"input", &SOURCE_TYPE, .help = "The CSR matrix: a name, or a file's group of its parts."},
    {"matrix", &SOURCE_TYPE, .help = "Another name for input."},
    {0},
};

static Matrix *plan_either(Call *call, Error *error) {
    const bool as_matrix = json_get(call->params, "matrix") != NULL;
    if (as_matrix == (json_get(call->params, "input") != NULL)) {
        error_set(error, as_matrix ? ERROR_REPEATED_PARAMETER : ERROR_MISSING_PARAMETER, "input",
                  "%s needs one matrix, as \"input\" or as \"matrix\".", call->op->name);
        return NULL;
    }
    return plan_matrix_input(call, as_matrix ? "matrix" : "input", error);
}

static const Param THRESHOLD_PARAM[] = {
    {"threshold", &NUMBER_TYPE, .fallback = "0", .least = 0, .most = 3e38,
     .help = "Elements of this magnitude or less are left out. NaN is kept."},
    {0},
};

typedef struct {
    Sparsifier sparsifier;
    Matrix *matrix;
} Sparsifying;

static bool sparsify_slab(void *sparsifier, const Slab *slab, Error *error) {
    return sparsifier_take(sparsifier, &slab->inputs[0], slab->rows.start, error);
}

static bool begin_counting(void *state, Pass *pass, Error *error) {
    (void)pass;
    Sparsifying *self = state;
    return sparsifier_begin(&self->sparsifier, self->matrix->call->plan.device, error);
}

static bool begin_filling(void *state, Pass *pass, Error *error) {
    (void)pass;
    Sparsifying *self = state;
    bool ok = sparsifier_count(&self->sparsifier, error);
    self->matrix->csr.shape = self->sparsifier.csr.shape;
    ok = ok && matrix_allocate(self->matrix, error);
    self->sparsifier.csr.buffer = self->matrix->csr.buffer;
    return ok;
}

static void release_sparsifier(void *state) {
    buffer_free(((Sparsifying *)state)->sparsifier.starts);
}

// The same pass runs twice: it counts each row's elements, and then stores them.
static bool sparsify(Call *call, Error *error) {
    Source input;
    if (!input_open(call, "input", &input, error) ||
        !source_expect(&input, 2, 2, "(row, column)", error)) {
        return false;
    }
    const Shape shape = source_shape(&input);
    Plan *plan = &call->plan;
    Sparsifying *self = plan_allocate_state(plan, sizeof *self, release_sparsifier, error);
    if (!self) {
        return false;
    }
    self->sparsifier = (Sparsifier){.csr.shape = {shape.dims[0], shape.dims[1], 0},
                                    .threshold = param_number(call->params, "threshold", 0)};
    const Pass pass = {.task = {&self->sparsifier, .compute = sparsify_slab}, .sources = {input}};
    return (self->matrix = matrix_new(call, self->sparsifier.csr.shape, error)) &&
           plan_add_step(plan, begin_counting, self, error) && plan_add(plan, &pass, error) &&
           plan_add_step(plan, begin_filling, self, error) && plan_add(plan, &pass, error) &&
           plan_matrix_output(self->matrix, error);
}

const Op SPARSIFY_OP = {
    .name = "sparsify",
    .summary = "Turn a dense matrix into CSR.",
    .gives = "A CSR array, and its nnz.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, THRESHOLD_PARAM}},
    .plan = sparsify,
};

static bool densify_slab(void *csr, const Slab *slab, Error *error) {
    return csr_densify(&slab->output, csr, slab->rows.start, error);
}

static bool densify(Call *call, Error *error) {
    Matrix *matrix = plan_either(call, error);
    if (!matrix) {
        return false;
    }
    const Shape shape = {2, {matrix->csr.shape.rows, matrix->csr.shape.columns}};
    return shape_check(&shape, error) &&
           plan_add(&call->plan,
                    &(Pass){.task = {&matrix->csr, densify_slab, .output_shape = shape},
                            .product = {.shape = shape, .field = "output"}},
                    error);
}

const Op DENSIFY_OP = {
    .name = "densify",
    .summary = "Turn a CSR matrix into a dense one. Repeated indices add.",
    .gives = "The dense matrix.",
    .params = {{EITHER_MATRIX_PARAMS, OUTPUT_PARAM}},
    .plan = densify,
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
    Source parts[CSR_PART_COUNT];
    for (CsrPart part = 0; part < CSR_PART_COUNT; part++) {
        if (!input_open(call, CSR_PART_NAMES[part], &parts[part], error)) {
            return false;
        }
    }
    const cJSON *given = json_get(call->params, "shape");
    const Shape shape = given ? shape_of_value(given) : (Shape){0};
    return (call->state = plan_matrix_from_parts(call, parts, given ? &shape : NULL, error)) &&
           plan_matrix_output(call->state, error);
}

static void report_shape(Call *call) {
    const CsrShape shape = ((const Matrix *)call->state)->csr.shape;
    json_set(call->used, "shape", json_shape(&(Shape){2, {shape.rows, shape.columns}}));
}

const Op CSR_FROM_PARTS_OP = {
    .name = "csr_from_parts",
    .summary = "Make a CSR matrix of SciPy's three arrays.",
    .gives = "A CSR array, and its nnz.",
    .params = {{PART_SOURCES, OUTPUT_PARAM}},
    .plan = from_parts,
    .report = report_shape,
};

static const Param PART_SINKS[] = {
    {"data", &SINK_TYPE, .help = "Where the stored elements go. Default: a name is made up."},
    {"indices", &SINK_TYPE, .help = "Where their columns go. Default: a name is made up."},
    {"indptr", &SINK_TYPE, .help = "Where the rows' starts go. Default: a name is made up."},
    {0},
};

static bool to_parts(Call *call, Error *error) {
    Matrix *matrix = plan_either(call, error);
    if (!matrix) {
        return false;
    }
    matrix_report(call, matrix->csr.shape);
    bool ok = true;
    for (CsrPart part = 0; ok && part < CSR_PART_COUNT; part++) {
        const Source source = matrix_part(matrix, part);
        Pass pass = pass_copying(&source);
        pass.product = (Product){part == CSR_DATA ? DTYPE_FLOAT32 : DTYPE_INT32,
                                 pass.task.output_shape, .field = CSR_PART_NAMES[part]};
        ok = plan_add(&call->plan, &pass, error);
    }
    return ok;
}

const Op CSR_PARTS_OP = {
    .name = "csr_parts",
    .summary = "Take a CSR matrix apart into SciPy's three arrays.",
    .gives = "data, indices and indptr; the matrix's shape and nnz.",
    .params = {{EITHER_MATRIX_PARAMS, PART_SINKS}},
    .plan = to_parts,
};

static bool transpose(Call *call, Error *error) {
    Matrix *matrix = plan_either(call, error);
    return matrix && (matrix = plan_transpose(matrix, error)) && plan_matrix_output(matrix, error);
}

const Op CSR_TRANSPOSE_OP = {
    .name = "csr_transpose",
    .summary = "Transpose a CSR matrix.",
    .gives = "A CSR array with sorted indices, and its nnz.",
    .params = {{EITHER_MATRIX_PARAMS, OUTPUT_PARAM}},
    .plan = transpose,
};

static const Param PRODUCT_PARAMS[] = {
    {"matrix", &SOURCE_TYPE, .required = true,
     .help = "The CSR matrix: a name, or a file's group of its parts."},
    {"transpose", &BOOLEAN_TYPE, .fallback = "false",
     .help = "Multiply by its transpose. To do that often, keep the result of csr_transpose."},
    {0},
};

static bool multiply_slab(void *matrix, const Slab *slab, Error *error) {
    return matrix_multiply(&((Matrix *)matrix)->csr, &slab->output, &slab->inputs[0], error);
}

static int64_t multiply_scratch(void *state, int64_t columns) {
    const Matrix *matrix = state;
    return matrix_multiply_bytes(matrix->call->plan.device, &matrix->csr, columns);
}

static bool spmv(Call *call, Error *error) {
    Source input;
    Matrix *matrix = NULL;
    if (!input_open(call, "input", &input, error) ||
        !source_expect(&input, 1, 2, "a vector or a block of columns", error) ||
        !(matrix = plan_matrix_input(call, "matrix", error))) {
        return false;
    }
    if (param_flag(call->params, "transpose", false) && !(matrix = plan_transpose(matrix, error))) {
        return false;
    }
    const CsrShape shape = matrix->csr.shape;
    Product product = {.shape = source_shape(&input), .field = "output"};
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

    const SlabTask task = {matrix,
                           multiply_slab,
                           multiply_scratch,
                           .input_axes = {1},
                           .output_axis = 1,
                           .granule = FULL_LANES,
                           .output_shape = {2, {shape.rows, source_shape(&input).dims[1]}}};
    return shape_check(&product.shape, error) &&
           plan_add(&call->plan, &(Pass){.task = task, .sources = {input}, .product = product},
                    error);
}

const Op SPMV_OP = {
    .name = "spmv",
    .summary = "Multiply a vector, or a block of columns, by a CSR matrix.",
    .gives = "matrix @ input.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, PRODUCT_PARAMS}},
    .plan = spmv,
};
