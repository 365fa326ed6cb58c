#include "lib/linop/dense.h"

#include "lib/base/system.h"
#include "lib/linop/vectors.h"

#include <stdlib.h>

typedef struct {
    Linop linop;
    const Buffer *columns;
    Runs runs;
} DenseOperator;

static bool forward(Linop *linop, Buffer *to, const Buffer *from, Error *error) {
    const DenseOperator *self = (DenseOperator *)linop;
    return runs_mix(to, 1, 0, self->columns, self->runs, from, error);
}

static bool adjoint(Linop *linop, Buffer *to, const Buffer *from, Error *error) {
    const DenseOperator *self = (DenseOperator *)linop;
    double *dots = allocate(self->runs.count, sizeof *dots, error);
    Buffer *product = dots && runs_dot_vector(self->columns, from, self->runs, dots, error)
                          ? buffer_from_doubles(to->device, dots, self->runs.count, error)
                          : NULL;
    const bool ok = product && vector_combine(to, 0, product, 1, self->runs.count, error);
    buffer_free(product);
    free(dots);
    return ok;
}

Linop *dense_operator_new(const Buffer *columns, Runs runs, Error *error) {
    DenseOperator *self = allocate(1, sizeof *self, error);
    if (self) {
        *self = (DenseOperator){{space_of(packing_unmixed(1), (Shape){1, {runs.count}}),
                                 space_of(packing_unmixed(1), (Shape){1, {runs.length}}), forward,
                                 .adjoint = adjoint},
                                columns,
                                runs};
    }
    return (Linop *)self;
}
