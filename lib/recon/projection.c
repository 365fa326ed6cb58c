#include "lib/recon/projection.h"

#include "lib/recon/ray_passes.h"
#include "lib/scan/frames.h"

static int64_t scratch_bytes(void *state, int64_t slices) {
    const Projection *self = state;
    const Geometry *geometry = &self->geometry;
    const Packing packing = projector_packing(self->device, &self->projector, slices, NULL);
    const ProjectorOptions options = {self->projector,
                                      .adjoint_only = self->direction == BACKPROJECT};
    return packed_bytes(packing,
                        geometry->ny * geometry->nx + geometry->view_count * geometry->width) +
           projector_bytes(self->device, geometry, packing, &options);
}

static bool project_slab(void *state, const Slab *slab, Error *error) {
    const Projection *self = state;
    const Geometry geometry = geometry_from_slice(&self->geometry, slab->rows.start);
    const bool forward = self->direction == PROJECT;
    const Tensor source = forward ? slab->inputs[0] : tensor_swap_axes(&slab->inputs[0], 0, 1);
    const Tensor target = forward ? tensor_swap_axes(&slab->output, 0, 1) : slab->output;
    const Packing packing = projector_packing(self->device, &self->projector,
                                              source.layout.shape.dims[0], geometry.centers);
    const ProjectorOptions options = {self->projector, .adjoint_only = !forward,
                                      .monitor = slab->monitor};
    Linop *projector = projector_new(self->device, &geometry, packing, &options, error);
    const bool ok =
        projector && linop_apply_to_slices(projector, !forward, &target, &source, error);
    linop_free(projector);
    return ok;
}

bool projection_plan(Plan *plan, Projection *self, const Source *source, bool is_planar,
                     Error *error) {
    const Geometry *geometry = &self->geometry;
    const bool forward = self->direction == PROJECT;
    const int row_axis = forward ? 1 : 0;
    const Shape volume = geometry_volume(geometry);
    const Shape shape =
        forward ? (Shape){3, {geometry->view_count, geometry->height, geometry->width}} : volume;
    Pass pass = {
        .task = {self, project_slab, scratch_bytes, .input_axes = {1 - row_axis},
                 .output_axis = row_axis, .granule = packing_granule(self->projector.in_halves),
                 .output_dtype = DTYPE_FLOAT32, .output_shape = shape},
        .sources = {*source},
        .product = {DTYPE_FLOAT32,
                    shape_for_users(shape, row_axis, is_planar && shape.dims[row_axis] == 1),
                    .field = "output"},
        .arithmetic = (double)geometry->nz * projector_cost(&self->projector, geometry)};
    if (forward) {
        pass.product.description = self->made;
        pass.product.description.shape = pass.product.shape;
    }
    return (!geometry->rays ||
            ray_projection_plan(plan, self->direction == PROJECT, geometry, &pass, error)) &&
           plan_add(plan, &pass, error);
}
