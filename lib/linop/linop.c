#include "lib/linop/linop.h"

#include <stdlib.h>

void linop_free(Linop *linop) {
    if (linop && linop->release) {
        linop->release(linop);
    }
    free(linop);
}

Buffer *space_buffer(Device *device, Space space, int64_t components, Error *error) {
    return (space.is_on_host ? buffer_new_on_host
                             : buffer_new)(device, components * space_bytes(space), error);
}

Buffer *space_take(Workspace *workspace, Space space, int64_t components) {
    Buffer *buffer = workspace->failed
                         ? NULL
                         : workspace_keep(workspace, space_buffer(workspace->device, space,
                                                                  components, workspace->error));
    workspace->failed = !buffer || !buffer_zero(buffer, workspace->error);
    return workspace->failed ? NULL : buffer;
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
        range->cuts = geometry->rays ? geometry->view_count : 1;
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
    Buffer *ones = space_buffer(of_rows->device, linop->domain, 1, error);
    const bool ok = ones &&
                    buffer_fill(of_rows, 1, range_of(0, space_floats(linop->range)), error) &&
                    linop->adjoint(linop, of_columns, of_rows, error) &&
                    buffer_fill(ones, 1, range_of(0, space_floats(linop->domain)), error) &&
                    linop->forward(linop, of_rows, ones, error);
    buffer_free(ones);
    return ok;
}
