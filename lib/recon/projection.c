#include "lib/recon/projection.h"

#include "lib/linop/projector.h"

int64_t projection_bytes(const Device *device, Direction direction, const Geometry *geometry,
                         int64_t slices) {
    const Packing packing = packing_for(device, slices, NULL);
    return packed_bytes(packing,
                        geometry->ny * geometry->nx + geometry->view_count * geometry->width) +
           projector_bytes(geometry, packing, direction == BACKPROJECT);
}

bool projection_run(Direction direction, const Geometry *geometry, const Tensor *to,
                    const Tensor *from, const Monitor *monitor, Error *error) {
    Device *device = to->buffer->device;
    const bool forward = direction == PROJECT;
    const Tensor source = forward ? *from : tensor_swap_axes(from, 0, 1);
    const Tensor target = forward ? tensor_swap_axes(to, 0, 1) : *to;
    const Packing packing = packing_for(device, source.layout.shape.dims[0], geometry->centers);
    const ProjectorOptions options = {.adjoint_only = !forward, .monitor = *monitor};
    Linop *projector = projector_new(device, geometry, packing, &options, error);
    const bool ok =
        projector && linop_apply_to_slices(projector, !forward, packing, &target, &source, error);
    linop_free(projector);
    return ok;
}
