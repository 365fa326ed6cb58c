#include "lib/linop/matrix.h"

#include "lib/base/system.h"

#define CPU_ROWS 64
#define GPU_ITEMS 256
#define LARGEST_TEAM 32 // work-items that share a row; more would spend too long adding up

typedef struct {
    Linop linop;
    const Csr *matrix, *transpose;
    double gain;
} MatrixOperator;

// Without `from`, the sums of the rows' absolute values.
static bool multiply(const Csr *csr, double gain, Packing packing, Buffer *to, const Buffer *from,
                     Error *error) {
    Device *device = to->device;
    const bool gpu = device->gpu_kernels;
    // Up to sixteen elements for each item of a team.
    const int64_t team =
        min64(power_of_two_above(csr->shape.count / csr->shape.rows / 16), LARGEST_TEAM);
    const ShortText tuning =
        short_text("-DITEMS=%d -DTEAM=%d", gpu ? GPU_ITEMS : 1, gpu ? (int)team : 1);
    const ShortText options = packing_options(packing, tuning.text);
    const Launch launch = {
        "linop/csr_product.cl", "multiply", options.text,
        .groups = {divide_up(csr->shape.rows, gpu ? GPU_ITEMS / team : CPU_ROWS), packing.groups},
        .items = {gpu ? GPU_ITEMS : 1}};
    return LAUNCH(device, &launch, error, ARG_BUFFER(to), ARG_BUFFER(from), ARG_CSR(csr),
                  ARG_INT(!from), ARG_FLOAT(gain));
}

static bool forward(Linop *linop, Buffer *to, const Buffer *from, Error *error) {
    const MatrixOperator *self = (MatrixOperator *)linop;
    return multiply(self->matrix, self->gain, linop->range.packing, to, from, error);
}

static bool adjoint(Linop *linop, Buffer *to, const Buffer *from, Error *error) {
    const MatrixOperator *self = (MatrixOperator *)linop;
    return multiply(self->transpose, self->gain, linop->range.packing, to, from, error);
}

static bool magnitudes(Linop *linop, Buffer *of_rows, Buffer *of_columns, Error *error) {
    return forward(linop, of_rows, NULL, error) && adjoint(linop, of_columns, NULL, error);
}

Linop *matrix_operator_new(const Csr *matrix, const Csr *transpose, double gain, Space domain,
                           Space range, Error *error) {
    MatrixOperator *self = allocate(1, sizeof *self, error);
    if (self) {
        self->linop = (Linop){domain, range, forward, transpose ? adjoint : NULL, magnitudes, NULL};
        self->matrix = matrix;
        self->transpose = transpose;
        self->gain = gain;
    }
    return (Linop *)self;
}

int64_t matrix_multiply_bytes(const Device *device, const Csr *matrix, int64_t columns) {
    return packed_bytes(packing_for(device, columns, NULL),
                        matrix->shape.rows + matrix->shape.columns);
}

static bool is_whole_vector(const Tensor *block) {
    return block->dtype == DTYPE_FLOAT32 && block->layout.shape.dims[1] == 1 &&
           tensor_is_plain(block);
}

// Each column as a slice of one line.
static Tensor as_slices(const Tensor *block) {
    Tensor slices = *block;
    const Layout *layout = &block->layout;
    slices.layout = (Layout){{3, {layout->shape.dims[1], 1, layout->shape.dims[0]}},
                             layout->offset,
                             {layout->strides[1], 0, layout->strides[0]}};
    return slices;
}

bool matrix_multiply(const Csr *matrix, const Tensor *to, const Tensor *from, Error *error) {
    const Packing packing = packing_for(to->buffer->device, to->layout.shape.dims[1], NULL);
    if (is_whole_vector(to) && is_whole_vector(from)) {
        return multiply(matrix, 1, packing, to->buffer, from->buffer, error);
    }
    const Tensor source = as_slices(from);
    const Tensor target = as_slices(to);
    Linop *linop =
        matrix_operator_new(matrix, NULL, 1, space_of(packing, (Shape){1, {matrix->shape.columns}}),
                            space_of(packing, (Shape){1, {matrix->shape.rows}}), error);
    const bool ok = linop && linop_apply_to_slices(linop, false, &target, &source, error);
    linop_free(linop);
    return ok;
}
