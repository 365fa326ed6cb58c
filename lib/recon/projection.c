#include "lib/recon/projection.h"

#include "lib/linop/projector.h"

int64_t projection_bytes(const Projection *self, int64_t slices) {
    const Geometry *geometry = &self->geometry;
    const Packing packing = packing_for_projector(self->device, slices, NULL, self->wants_halves);
    return packed_bytes(packing,
                        geometry->ny * geometry->nx + geometry->view_count * geometry->width) +
           projector_bytes(self->device, geometry, packing, self->direction == BACKPROJECT);
}

bool projection_run(const Projection *self, int64_t first, const Tensor *to, const Tensor *from,
                    const Monitor *monitor, Error *error) {
    const Geometry geometry = geometry_from_slice(&self->geometry, first);
    const bool forward = self->direction == PROJECT;
    const Tensor source = forward ? *from : tensor_swap_axes(from, 0, 1);
    const Tensor target = forward ? tensor_swap_axes(to, 0, 1) : *to;
    const Packing packing = packing_for_projector(self->device, source.layout.shape.dims[0],
                                                  geometry.centers, self->wants_halves);
    const ProjectorOptions options = {.adjoint_only = !forward, .monitor = *monitor};
    Linop *projector = projector_new(self->device, &geometry, packing, &options, error);
    const bool ok =
        projector && linop_apply_to_slices(projector, !forward, packing, &target, &source, error);
    linop_free(projector);
    return ok;
}
