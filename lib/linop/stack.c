#include "lib/linop/stack.h"

#include "lib/base/system.h"
#include "lib/linop/vectors.h"

typedef struct {
    Linop linop;
    Linop *upper, *lower;
    Buffer *lower_range, *lower_domain;
} Stack;

// The upper operator works directly on the start of the stacked buffer. The lower part is copied.
static bool copy_lower(const Stack *self, const Buffer *stacked, bool into_stack, Error *error) {
    const int64_t count = space_floats(self->lower->range);
    const Tensor alone = tensor_dense(self->lower_range, DTYPE_FLOAT32, (Shape){1, {count}});
    const Tensor all = tensor_dense((Buffer *)stacked, DTYPE_FLOAT32, self->linop.range.shape);
    const Tensor part = tensor_narrow(&all, 0, range_of(space_floats(self->upper->range), count));
    return tensor_copy(into_stack ? &part : &alone, into_stack ? &alone : &part, NULL, error);
}

static bool add_lower(const Stack *self, Buffer *to, Error *error) {
    return vector_combine(to, 1, self->lower_domain, 1, space_floats(self->linop.domain), error);
}

static bool forward(Linop *linop, Buffer *to, const Buffer *from, Error *error) {
    const Stack *self = (Stack *)linop;
    return self->upper->forward(self->upper, to, from, error) &&
           self->lower->forward(self->lower, self->lower_range, from, error) &&
           copy_lower(self, to, true, error);
}

static bool adjoint(Linop *linop, Buffer *to, const Buffer *from, Error *error) {
    const Stack *self = (Stack *)linop;
    return self->upper->adjoint(self->upper, to, from, error) &&
           copy_lower(self, from, false, error) &&
           self->lower->adjoint(self->lower, self->lower_domain, self->lower_range, error) &&
           add_lower(self, to, error);
}

static bool magnitudes(Linop *linop, Buffer *of_rows, Buffer *of_columns, Error *error) {
    const Stack *self = (Stack *)linop;
    return self->upper->magnitudes(self->upper, of_rows, of_columns, error) &&
           self->lower->magnitudes(self->lower, self->lower_range, self->lower_domain, error) &&
           copy_lower(self, of_rows, true, error) && add_lower(self, of_columns, error);
}

static void release(Linop *linop) {
    Stack *self = (Stack *)linop;
    buffer_free(self->lower_domain);
    buffer_free(self->lower_range);
    linop_free(self->lower);
    linop_free(self->upper);
}

static bool check_domains(Space upper, Space lower, Error *error) {
    return (shape_equal(&upper.shape, &lower.shape) &&
            upper.packing.slices == lower.packing.slices &&
            upper.packing.lanes == lower.packing.lanes) ||
           FAIL(error, ERROR_SHAPE_MISMATCH, "Operators with different domains cannot be stacked.");
}

Linop *linop_stack(Device *device, Linop *upper, Linop *lower, Error *error) {
    Stack *self = upper && lower && check_domains(upper->domain, lower->domain, error)
                      ? allocate(1, sizeof *self, error)
                      : NULL;
    if (!self) {
        linop_free(lower);
        linop_free(upper);
        return NULL;
    }
    const Shape both = {1, {space_floats(upper->range) + space_floats(lower->range)}};
    *self = (Stack){
        {upper->domain, space_of(packing_unmixed(1), both), forward, adjoint, magnitudes, release},
        upper,
        lower,
        .lower_range = buffer_new(device, space_bytes(lower->range), error)};
    self->lower_domain =
        self->lower_range ? buffer_new(device, space_bytes(lower->domain), error) : NULL;
    if (!self->lower_domain) {
        linop_free(&self->linop);
        return NULL;
    }
    return &self->linop;
}
