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
    const int64_t *in = source.layout.shape.dims;
    const int64_t *out = target.layout.shape.dims;
    const Packing packing = packing_for(device, in[0], geometry->centers);
    const ProjectorOptions options = {.adjoint_only = !forward, .monitor = *monitor};
    Buffer *packed = NULL;
    Buffer *result = NULL;
    Linop *projector = projector_new(device, geometry, packing, &options, error);
    bool ok =
        projector && (packed = buffer_new(device, packed_bytes(packing, in[1] * in[2]), error)) &&
        (result = buffer_new(device, packed_bytes(packing, out[1] * out[2]), error)) &&
        interleave(packed, packing, &source, error) &&
        (forward ? projector->forward : projector->adjoint)(projector, result, packed, error) &&
        deinterleave(&target, result, packing, (Finish){.scale = 1}, error);
    buffer_free(result);
    buffer_free(packed);
    linop_free(projector);
    return ok;
}
