#include "lib/solve/svd.h"
#include "lib/formula/convert.h"
#include "lib/linop/dense.h"
#include "lib/linop/matrix.h"
#include "server/engine/input.h"
#include "server/engine/matrix_input.h"
#include "server/params/places.h"

#include <inttypes.h>

#define USUAL_RANK 6
#define PRODUCTS 20 // for each singular value, roughly

static const Param PARAMS[] = {
    {"matrix", &SOURCE_TYPE, .required = true, .help = "A dense matrix, or a CSR matrix."},
    {"rank", &INTEGER_TYPE, .least = 1, .most = MOST_SINGULAR_VALUES,
     .help = "How many singular values to find. Default: 6, or all if there are fewer."},
    {"left", &SINK_TYPE, .help = "Where the left vectors go. Default: a name is made up."},
    {"right", &SINK_TYPE, .help = "Where the right vectors go. Default: a name is made up."},
    {0},
};

typedef struct {
    Call *call;
    int64_t rows, columns;
    Matrix *sparse, *transpose;
    Buffer *dense; // It is transposed if that makes its lines longer.
    Svd svd;
} Decomposing;

static void release(void *state) {
    const Decomposing *self = state;
    buffer_free(self->dense);
    buffer_free(self->svd.left);
    buffer_free(self->svd.right);
}

static Runs lines_of(const Decomposing *self) {
    return (Runs){min64(self->rows, self->columns), max64(self->rows, self->columns)};
}

static bool make_room(void *state, Pass *pass, Error *error) {
    (void)pass;
    Decomposing *self = state;
    return (self->dense = buffer_new(self->call->plan.device,
                                     self->rows * self->columns * (int64_t)sizeof(float), error));
}

static bool load_slab(void *state, const Slab *slab, Error *error) {
    const Decomposing *self = state;
    const Runs lines = lines_of(self);
    const Tensor stored =
        tensor_dense(self->dense, DTYPE_FLOAT32, (Shape){2, {lines.count, lines.length}});
    const Tensor matrix = tensor_swap_axes(&stored, 0, self->rows >= self->columns);
    const Tensor part = tensor_narrow(&matrix, 0, slab->rows);
    return tensor_convert(&part, &slab->inputs[0], error);
}

static bool plan_dense(Decomposing *self, Error *error) {
    Call *call = self->call;
    Source source;
    if (!input_open(call, "matrix", &source, error) ||
        !source_expect(&source, 2, 2, "(row, column)", error)) {
        return false;
    }
    self->rows = source_shape(&source).dims[0];
    self->columns = source_shape(&source).dims[1];
    return csr_shape_check((CsrShape){self->rows, self->columns, 0}, error) &&
           plan_add_step(&call->plan, make_room, self, error) &&
           plan_add(&call->plan, &(Pass){.task = {self, .compute = load_slab}, .sources = {source}},
                    error);
}

static bool plan_sparse(Decomposing *self, Error *error) {
    if (!(self->sparse = plan_matrix_input(self->call, "matrix", error))) {
        return false;
    }
    self->rows = self->sparse->csr.shape.rows;
    self->columns = self->sparse->csr.shape.columns;
    return (self->transpose = plan_transpose(self->sparse, error));
}

static bool decompose(void *state, Pass *pass, Error *error) {
    Decomposing *self = state;
    Call *call = self->call;
    Svd *svd = &self->svd;
    Linop *linop =
        self->dense
            ? dense_operator_new(self->dense, lines_of(self), error)
            : matrix_operator_new(&self->sparse->csr, &self->transpose->csr, 1,
                                  space_of(packing_unmixed(1), (Shape){1, {self->columns}}),
                                  space_of(packing_unmixed(1), (Shape){1, {self->rows}}), error);
    const bool ok = linop && svd_solve(call->plan.device, linop, svd, &pass->monitor, error);
    linop_free(linop);
    if (!ok) {
        return error->code == ERROR_INVALID_VALUE && BLAME(error, "matrix");
    }
    if (self->dense && self->rows < self->columns) {
        Buffer *left = svd->right;
        svd->right = svd->left;
        svd->left = left;
    }
    if (!svd->has_converged) {
        CALL_WARN(call, "The values lie so close together that the search did not converge. They "
                        "are a little low, and their vectors are mixed.");
    }
    json_set(call->result, "values", cJSON_CreateDoubleArray(svd->values, (int)svd->rank));
    return true;
}

static bool give_vectors(const Decomposing *self, bool are_left, const Slab *slab, Error *error) {
    const Tensor stored =
        tensor_dense(are_left ? self->svd.left : self->svd.right, DTYPE_FLOAT32,
                     (Shape){2, {self->svd.rank, are_left ? self->rows : self->columns}});
    const Tensor matrix = tensor_swap_axes(&stored, 0, are_left);
    const Tensor part = tensor_narrow(&matrix, 0, slab->rows);
    return tensor_copy(&slab->output, &part, NULL, error);
}

static bool give_left(void *state, const Slab *slab, Error *error) {
    return give_vectors(state, true, slab, error);
}

static bool give_right(void *state, const Slab *slab, Error *error) {
    return give_vectors(state, false, slab, error);
}

static bool plan_op(Call *call, Error *error) {
    Plan *plan = &call->plan;
    Decomposing *self = plan_allocate_state(plan, sizeof *self, release, error);
    if (!self) {
        return false;
    }
    self->call = call;
    if (!(source_is_matrix(call, "matrix") ? plan_sparse : plan_dense)(self, error)) {
        return false;
    }
    const int64_t most = lines_of(self).count;
    const int64_t rank = self->svd.rank =
        param_integer(call->params, "rank", min64(USUAL_RANK, most));
    if (rank > most) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "rank",
                       "A matrix of shape %s has only %" PRId64 " singular values.",
                       shape_text(&(Shape){2, {self->rows, self->columns}}).text, most);
    }
    json_set_integer(call->used, "rank", rank);
    const Shape left = {2, {self->rows, rank}};
    const Shape right = {2, {rank, self->columns}};
    const double product =
        (double)(self->sparse ? self->sparse->csr.shape.count + 100 * (self->rows + self->columns)
                              : self->rows * self->columns);
    return (self->svd.values = plan_allocate(plan, rank, sizeof(double), error)) &&
           plan_add(plan,
                    &(Pass){self, .conclude = decompose,
                            .arithmetic = PRODUCTS * (double)(rank + USUAL_RANK) * product},
                    error) &&
           plan_add(plan,
                    &(Pass){.task = {self, give_left, .output_shape = left},
                            .product = {.shape = left, .field = "left"}},
                    error) &&
           plan_add(plan,
                    &(Pass){.task = {self, give_right, .output_shape = right},
                            .product = {.shape = right, .field = "right"}},
                    error);
}

const Op SVD_OP = {
    .name = "svd",
    .summary = "Find the largest singular values of a dense or CSR matrix, and their vectors.",
    .gives = "values, largest first; left (row, rank) and right (rank, column), so that the matrix "
             "is about left * values @ right.",
    .params = {{PARAMS}},
    .plan = plan_op,
};
