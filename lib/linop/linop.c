#include "lib/linop/linop.h"

#include <stdlib.h>

void linop_free(Linop *linop) {
    if (linop && linop->release) {
        linop->release(linop);
    }
    free(linop);
}

void geometry_spaces(const Geometry *geometry, Packing packing, Space *domain, Space *range) {
    const Shape slice = {2, {geometry->ny, geometry->nx}};
    if (geometry_is_slicewise(geometry)) {
        *domain = space_of(packing, slice);
        *range = space_of(packing, (Shape){2, {geometry->view_count, geometry->width}});
    } else {
        *domain = space_of(packing_unmixed(geometry->nz), slice);
        *range = space_of(packing_unmixed(1),
                          (Shape){3, {geometry->view_count, geometry->height, geometry->width}});
    }
}

bool linop_apply_to_slices(Linop *linop, bool adjoint, const Tensor *to, const Tensor *from,
                           Error *error) {
    Device *device = to->buffer->device;
    const Packing packing = linop->domain.packing;
    Buffer *packed = buffer_new(device, space_bytes(adjoint ? linop->range : linop->domain), error);
    Buffer *result =
        packed ? buffer_new(device, space_bytes(adjoint ? linop->domain : linop->range), error)
               : NULL;
    const bool ok = result && interleave(packed, packing, from, error) &&
                    (adjoint ? linop->adjoint : linop->forward)(linop, result, packed, error) &&
                    deinterleave(to, result, packing, (Finish){.scale = 1}, error);
    buffer_free(result);
    buffer_free(packed);
    return ok;
}

bool linop_sum_weights(Linop *linop, Buffer *of_rows, Buffer *of_columns, Error *error) {
    Buffer *ones = buffer_new(of_rows->device, space_bytes(linop->domain), error);
    const bool ok = ones &&
                    buffer_fill(of_rows, 1, range_of(0, space_floats(linop->range)), error) &&
                    linop->adjoint(linop, of_columns, of_rows, error) &&
                    buffer_fill(ones, 1, range_of(0, space_floats(linop->domain)), error) &&
                    linop->forward(linop, of_rows, ones, error);
    buffer_free(ones);
    return ok;
}
