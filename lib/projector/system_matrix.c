#include "lib/projector/system_matrix.h"

#include "lib/projector/direct_views.h"
#include "lib/sparse/prefix_sum.h"

bool system_matrix_fill(const SystemMatrix *self, Error *error) {
    const Geometry *geometry = &self->geometry;
    const Launch launch = launch_lines("projector/system_matrix.cl", "list_pixels", "-DLANES=1", 1,
                                       self->csr.shape.rows + 1);
    const double cost =
        100 * (double)self->csr.shape.rows * (double)max64(geometry->nx, geometry->ny);
    return LAUNCH_IN_PARTS(self->starts->device, &launch, cost, &(Monitor){0}, error,
                           ARG_CSR(&self->csr), ARG_BUFFER(self->starts), ARG_BUFFER(self->views),
                           ARG_BUFFER(self->centers), ARG_INT(geometry->width),
                           ARG_INT2(geometry->nx, geometry->ny));
}

bool system_matrix_count(SystemMatrix *self, Device *device, const Geometry *geometry,
                         Error *error) {
    *self = (SystemMatrix){
        .geometry = *geometry,
        .csr.shape = {geometry->view_count * geometry->width, geometry->ny * geometry->nx, 0}};
    CsrShape *shape = &self->csr.shape;
    return csr_shape_check(*shape, error) &&
           (self->views = back_view_table(device, geometry, false, error)) &&
           (self->centers = center_table(device, geometry, packing_unmixed(1), error)) &&
           (self->starts =
                buffer_new(device, (shape->rows + 1) * (int64_t)sizeof(cl_uint), error)) &&
           system_matrix_fill(self, error) && // without a buffer it only counts
           prefix_sum_with_total(self->starts, shape->rows, &shape->count, error) &&
           csr_shape_check(*shape, error);
}

void system_matrix_release(SystemMatrix *self) {
    buffer_free(self->views);
    buffer_free(self->centers);
    buffer_free(self->starts);
}
