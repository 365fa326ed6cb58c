#include "lib/projector/ray_operator.h"

#include "lib/base/system.h"
#include "lib/projector/ray_tiling.h"

#define COST_OF_AN_UPDATE 4 // beside the direct projector's, which serves sixteen slices at once

typedef struct {
    Linop linop;
    RayTracer tracer;
    RayTiling tiling;
} RayOperator;

static bool project(Linop *linop, Buffer *frames, const Buffer *volume, Error *error) {
    RayOperator *self = (RayOperator *)linop;
    return ray_sweep_forward(&self->tracer, &self->tiling, frames, volume, error);
}

static bool backproject(Linop *linop, Buffer *volume, const Buffer *frames, Error *error) {
    RayOperator *self = (RayOperator *)linop;
    return ray_sweep_back(&self->tiling, transpose_adder(&self->tracer), volume, frames, error);
}

static void release(Linop *linop) {
    ray_tracer_close(&((RayOperator *)linop)->tracer);
}

static Linop *operator_new(Device *device, const Geometry *geometry, Packing packing,
                           const ProjectorOptions *options, Error *error) {
    RayOperator *self = allocate(1, sizeof *self, error);
    if (!self) {
        return NULL;
    }
    *self =
        (RayOperator){{.forward = project, backproject, linop_sum_weights, release},
                      .tiling = ray_tiling(device, geometry, transpose_needs(device, geometry))};
    geometry_spaces(geometry, packing, &self->linop.domain, &self->linop.range);
    if (!ray_tracer_open(&self->tracer, device, geometry, error)) {
        linop_free(&self->linop);
        return NULL;
    }
    self->tracer.monitor = options->monitor;
    return &self->linop;
}

static int64_t operator_bytes(const Device *device, const Geometry *geometry, Packing packing,
                              const ProjectorOptions *options) {
    (void)packing, (void)options;
    const RayTiling tiling = ray_tiling(device, geometry, transpose_needs(device, geometry));
    return ray_sweep_bytes(device, &tiling);
}

static double operator_cost(const Geometry *geometry) {
    return COST_OF_AN_UPDATE * (double)(geometry->nx * geometry->ny) * (double)geometry->view_count;
}

const ProjectorKind RAY_PROJECTOR = {&RAY_BEAM, METHOD_DIRECT, operator_new, operator_bytes,
                                     .cost = operator_cost};
