#include "lib/sparse/convert.h"

#include "lib/sparse/prefix_sum.h"

#define KERNELS "sparse/csr_convert.cl"
#define SEGMENT 32
#define DIGIT_BITS 4
#define SORT_RUN 64

static int64_t segments_in(const Sparsifier *self, int64_t rows) {
    return rows * divide_up(self->csr.shape.columns, SEGMENT);
}

bool sparsifier_begin(Sparsifier *self, Device *device, Error *error) {
    return csr_shape_check(self->csr.shape, error) &&
           (self->starts = buffer_new(
                device, (segments_in(self, self->csr.shape.rows) + 1) * (int64_t)sizeof(cl_uint),
                error));
}

bool sparsifier_take(const Sparsifier *self, const Tensor *rows, int64_t first_row, Error *error) {
    const int64_t count = rows->layout.shape.dims[0];
    const Launch launch = launch_lines(KERNELS, "sparsify", tensor_input_option(rows->dtype), 1,
                                       segments_in(self, count));
    return LAUNCH(self->starts->device, &launch, error, ARG_CSR(&self->csr),
                  ARG_BUFFER(self->starts), ARG_TENSOR(rows), ARG_INT(first_row), ARG_INT(count),
                  ARG_FLOAT(self->threshold));
}

bool sparsifier_count(Sparsifier *self, Error *error) {
    CsrShape *shape = &self->csr.shape;
    return prefix_sum_with_total(self->starts, segments_in(self, shape->rows), &shape->count,
                                 error) &&
           csr_shape_check(*shape, error);
}

static Launch launch_over(const char *kernel, int64_t items) {
    return launch_lines(KERNELS, kernel, tensor_input_option(DTYPE_FLOAT32), 1, items);
}

bool csr_densify(const Tensor *rows, const Csr *csr, int64_t first_row, Error *error) {
    const int64_t size = sizeof(cl_int);
    cl_int first = 0;
    cl_int end = 0;
    if (!buffer_fill(rows->buffer, 0,
                     range_of(rows->layout.offset, shape_count(&rows->layout.shape)), error) ||
        !buffer_read_at(csr->buffer, first_row * size, &first, size, error) ||
        !buffer_read_at(csr->buffer, (first_row + rows->layout.shape.dims[0]) * size, &end, size,
                        error)) {
        return false;
    }
    const Launch launch = launch_over("densify", end - first);
    return LAUNCH(csr->buffer->device, &launch, error, ARG_TENSOR(rows), ARG_CSR(csr),
                  ARG_INT(first_row), ARG_INT(first), ARG_INT(end));
}

bool csr_transpose(const Csr *to, const Csr *from, Error *error) {
    Device *device = from->buffer->device;
    const int64_t size = sizeof(cl_int);
    const int64_t runs = divide_up(from->shape.count, SORT_RUN);
    const Launch sort = launch_over("sort_by_digit", runs);
    const Launch gather =
        launch_over("gather_transpose", max64(from->shape.count, to->shape.rows + 1));
    Buffer *starts = buffer_new(device, (runs << DIGIT_BITS) * size, error);
    Buffer *order = NULL;
    bool ok = starts != NULL;
    for (int shift = 0; ok && (from->shape.columns - 1) >> shift > 0; shift += DIGIT_BITS) {
        Buffer *sorted = buffer_new(device, from->shape.count * size, error);
        ok = sorted &&
             LAUNCH(device, &sort, error, ARG_BUFFER(NULL), ARG_BUFFER(order), ARG_BUFFER(starts),
                    ARG_CSR(from), ARG_INT(shift)) &&
             prefix_sum(starts, runs << DIGIT_BITS, error) &&
             LAUNCH(device, &sort, error, ARG_BUFFER(sorted), ARG_BUFFER(order), ARG_BUFFER(starts),
                    ARG_CSR(from), ARG_INT(shift));
        buffer_free(order);
        order = sorted;
    }
    ok = ok && LAUNCH(device, &gather, error, ARG_CSR(to), ARG_CSR(from), ARG_BUFFER(order));
    buffer_free(order);
    buffer_free(starts);
    return ok;
}
