#include "lib/recon/fbp.h"

#include "lib/prep/view_filter.h"
#include "lib/projector/projector.h"
#include "lib/recon/ray_passes.h"
#include "lib/recon/view_weights.h"

#include <math.h>
#include <stdlib.h>

bool fbp_design(FbpDesign *design, const Geometry *geometry, FilterKind kind, double cutoff,
                Error *error) {
    *design = (FbpDesign){
        .response = filter_response(kind, cutoff, view_filter_length(geometry->width), error),
        .weights = view_weights(geometry->angles, geometry->view_count, error),
    };
    for (int64_t i = 0; design->weights && i < geometry->view_count; i++) {
        design->coverage += design->weights[i] / M_PI;
    }
    return design->response && design->weights;
}

void fbp_design_release(FbpDesign *design) {
    free(design->response);
    free(design->weights);
    *design = (FbpDesign){0};
}

static ProjectorOptions options_for(const ReconSlab *slab) {
    return (ProjectorOptions){slab->projector, .adjoint_only = true, .plain_linear = true,
                              .skips_masked = slab->masked, .monitor = slab->monitor};
}

int64_t fbp_bytes(const Device *device, const ReconSlab *slab) {
    const ProjectorOptions options = options_for(slab);
    return view_filter_bytes(device, &slab->geometry, slab->range.packing) +
           projector_bytes(device, &slab->geometry, slab->range.packing, &options);
}

bool fbp_run(const FbpDesign *design, const ReconSlab *slab, Error *error) {
    Device *device = slab->sinogram->device;
    const ProjectorOptions options = options_for(slab);
    const ViewFilterDesign ramp = {design->response, design->weights, .extend_edges = true};
    Linop *projector = projector_new(device, &slab->geometry, slab->range.packing, &options, error);
    ViewFilter *filter =
        projector ? view_filter_new(device, &slab->geometry, slab->range.packing, &ramp, error)
                  : NULL;
    bool ok = filter && view_filter_apply(filter, slab->sinogram, slab->frames, error) &&
              projector->adjoint(projector, slab->slices, slab->sinogram, error);
    view_filter_free(filter);
    linop_free(projector);
    return ok;
}

typedef struct {
    Volume *volume;
    FilterKind filter;
    double cutoff;
    FbpDesign design;
    Method method;
} FbpPlan;

static bool design_filter(void *state, Pass *pass, Error *error) {
    (void)pass;
    FbpPlan *self = state;
    if (!fbp_design(&self->design, &self->volume->scan->geometry, self->filter, self->cutoff,
                    error)) {
        return false;
    }
    if (self->design.coverage < 0.95) {
        PLAN_WARN(self->volume->scan->plan,
                  "The views cover only %.3g of 180 degrees, so the slices are smeared and too "
                  "faint. If the scan was complete, check \"angles\" and \"angle_unit\".",
                  180 * self->design.coverage);
    }
    return true;
}

static bool backproject_slab(void *design, const ReconSlab *slab, Error *error) {
    return fbp_run(design, slab, error);
}

static int64_t backprojection_bytes(void *design, const Device *device, const ReconSlab *slab) {
    (void)design;
    return fbp_bytes(device, slab);
}

static void release_fbp(void *state) {
    fbp_design_release(&((FbpPlan *)state)->design);
}

bool fbp_plan(Volume *volume, FilterKind filter, double cutoff, Error *error) {
    if (volume->scan->geometry.rays) {
        return fdk_plan(volume, filter, cutoff, error);
    }
    Plan *plan = volume->scan->plan;
    FbpPlan *self = plan_allocate_state(plan, sizeof *self, release_fbp, error);
    if (!self) {
        return false;
    }
    *self = (FbpPlan){
        volume, filter, cutoff,
        .method = {&self->design, backproject_slab, backprojection_bytes, 1, .reads_frames = true}};
    return plan_add_step(plan, design_filter, self, error) &&
           volume_plan(volume, &self->method, error);
}
