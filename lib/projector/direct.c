#include "lib/projector/direct_parts.h"

#include "lib/base/system.h"
#include "lib/projector/direct_views.h"

#define MARGIN 32 // mirrors kernels/projector/backproject_wide.cl
#define TILE 32   // of the backprojection kernels

// The rays that a work-group of the projection kernels takes: neighbouring columns of
// views * rays views, where one GPU item takes `rays` of them.
typedef struct {
    int columns, views, rays;
} RayBundle;

static RayBundle ray_bundle(const Projector *projector) {
    if (!projector->device->gpu_kernels) {
        return (RayBundle){32, 32, 1};
    }
    return projector->packing.lanes == 1 ? (RayBundle){32, 4, 2} : (RayBundle){8, 8, 2};
}

// Two more than a multiple of four, so that lines spread over the cache's sets.
static int64_t guarded_pitch(int64_t extent) {
    return round_up(extent + PROJECTOR_GUARD + PROJECTOR_GUARD - 2, 4) + 2;
}

static int64_t guarded_bytes(const Geometry *geometry, Packing packing) {
    return packed_bytes(packing, max64(guarded_pitch(geometry->nx) * geometry->ny,
                                       guarded_pitch(geometry->ny) * geometry->nx));
}

// An odd number of cache lines.
static int64_t spread_pitch(int64_t width) {
    return (divide_up(width + MARGIN + MARGIN, 16) | 1) * 16;
}

static int64_t staged_bytes(const Device *device, const Geometry *geometry, Packing packing,
                            bool adjoint_only) {
    if (packing.in_halves) {
        return halves_bytes(geometry, packing, adjoint_only);
    }
    return max64(adjoint_only ? 0 : guarded_bytes(geometry, packing),
                 device->wide_kernels
                     ? packed_bytes(packing, geometry->view_count * spread_pitch(geometry->width))
                     : 0);
}

static int64_t direct_bytes(const Device *device, const Geometry *geometry, Packing packing,
                            const ProjectorOptions *options) {
    return view_tables_bytes(geometry, packing) +
           staged_bytes(device, geometry, packing, options->adjoint_only) +
           packing.in_halves * packed_bytes(packing, 1);
}

bool projector_launch(const Projector *projector, Launch launch, int64_t updates,
                      const Monitor *monitor, const KernelArgument *arguments, size_t count,
                      Error *error) {
    Device *device = projector->device;
    const double work = (double)updates * (double)projector->packing.groups *
                        (projector->packing.lanes == 1 || projector->packing.in_halves ? 0.3 : 1);
    const double work_in_a_fifth_of_a_second =
        device->info.compute_units * (device->info.is_gpu ? 5e8 : 1.5e8);
    const int64_t parts = 1 + (int64_t)(work / work_in_a_fifth_of_a_second);
    // On a CPU, start small: launch_divided sizes the later parts by their run time.
    const double share = (parts > 1 && !device->info.is_gpu ? 0.5 : 1) / (double)parts;
    return launch_divided(device, &launch, (Division){1, share, monitor}, arguments, count, error);
}

static bool guard_image(const Projector *projector, const Buffer *image, const ViewSubset *subset,
                        Error *error) {
    const ShortText options = packing_options(projector->packing, "");
    const Launch launch =
        launch_lines("projector/guard_image.cl", "guard_image", options.text,
                     projector->packing.groups * subset->lines, guarded_pitch(subset->extent));
    return LAUNCH(projector->device, &launch, error, ARG_BUFFER(projector->staged),
                  ARG_BUFFER(image), ARG_INT(subset->extent), ARG_INT(subset->lines),
                  ARG_INT(guarded_pitch(subset->extent)), ARG(cl_int2, subset->steps));
}

static ViewSubset view_subset(const Projector *projector, bool steep) {
    const Geometry *geometry = &projector->geometry;
    const int64_t first = steep ? projector->shallow_count : 0;
    const int64_t end = steep ? geometry->view_count : projector->shallow_count;
    const cl_int row = (cl_int)geometry->nx;
    return (ViewSubset){first,
                        end,
                        steep ? geometry->ny : geometry->nx,
                        steep ? geometry->nx : geometry->ny,
                        {{steep ? row : 1, steep ? 1 : row}},
                        monitor_part(&projector->options.monitor,
                                     (double)first / (double)geometry->view_count,
                                     (double)end / (double)geometry->view_count)};
}

static bool project_views(const Projector *projector, Buffer *sinogram, const Buffer *image,
                          const ViewSubset *subset, Error *error) {
    const Geometry *geometry = &projector->geometry;
    const int64_t count = subset->end - subset->first;
    const RayBundle bundle = ray_bundle(projector);
    const ShortText tuning =
        short_text("-DCOLUMNS=%d -DVIEWS=%d -DRAYS=%d", bundle.columns, bundle.views, bundle.rays);
    const ShortText options = packing_options(projector->packing, tuning.text);
    Launch launch = {"projector/project_cpu.cl", "project", options.text,
                     .groups = {divide_up(geometry->width, bundle.columns),
                                divide_up(count, (int64_t)bundle.views * bundle.rays),
                                projector->packing.groups}};
    if (projector->device->gpu_kernels) {
        launch.file = "projector/project_gpu.cl";
        launch.items[0] = bundle.columns * divide_up(projector->packing.lanes, 4);
        launch.items[1] = bundle.views;
    }
    const KernelArgument arguments[] = {PROJECTION_ARGUMENTS(projector, sinogram, subset),
                                        ARG_INT(guarded_pitch(subset->extent))};
    return guard_image(projector, image, subset, error) &&
           projector_launch(projector, launch, count * geometry->width * subset->lines,
                            &subset->monitor, arguments, COUNT_OF(arguments), error);
}

static bool project(Linop *self, Buffer *sinogram, const Buffer *image, Error *error) {
    const Projector *projector = (Projector *)self;
    const Geometry *geometry = &projector->geometry;
    const bool in_halves = projector->packing.in_halves;
    bool ok = !in_halves || halves_measure(projector, image, geometry->ny * geometry->nx, error);
    for (int steep = 0; ok && steep < 2; steep++) {
        const ViewSubset subset = view_subset(projector, steep);
        ok = subset.first == subset.end || (in_halves ? halves_project : project_views)(
                                               projector, sinogram, image, &subset, error);
    }
    return ok;
}

static Launch backprojection_launch(const Projector *projector, const ShortText *options) {
    const Device *device = projector->device;
    Launch launch = {
        device->wide_kernels ? "projector/backproject_wide.cl" : "projector/backproject_cpu.cl",
        "backproject", options->text,
        .groups = {divide_up(projector->geometry.nx, TILE), divide_up(projector->geometry.ny, TILE),
                   projector->packing.groups}};
    if (device->gpu_kernels) {
        launch.file = "projector/backproject_gpu.cl";
        launch.items[0] = 256;
    }
    return launch;
}

static bool backproject(Linop *self, Buffer *image, const Buffer *sinogram, Error *error) {
    const Projector *projector = (Projector *)self;
    const Geometry *geometry = &projector->geometry;
    if (projector->packing.in_halves) {
        return halves_measure(projector, sinogram, geometry->view_count * geometry->width, error) &&
               halves_backproject(projector, image, sinogram, error);
    }
    const bool wide = projector->device->wide_kernels;
    const ShortText options = packing_options(projector->packing, "");
    const Launch launch = backprojection_launch(projector, &options);
    const Launch spread = {launch.file, "spread_lanes", options.text,
                           .groups = {projector->packing.groups * geometry->view_count}};
    const KernelArgument pitch = ARG_INT(spread_pitch(geometry->width));
    const KernelArgument arguments[] = {
        BACKPROJECTION_ARGUMENTS(projector, image, wide ? projector->staged : sinogram), pitch};
    return (!wide || LAUNCH(projector->device, &spread, error, ARG_BUFFER(projector->staged),
                            ARG_BUFFER(sinogram), ARG_INT(geometry->width), pitch)) &&
           projector_launch(projector, launch, geometry->view_count * geometry->nx * geometry->ny,
                            &projector->options.monitor, arguments, COUNT_OF(arguments) - !wide,
                            error);
}

static void release(Linop *self) {
    Projector *projector = (Projector *)self;
    buffer_free(projector->centers);
    buffer_free(projector->back_views);
    buffer_free(projector->ray_views);
    buffer_free(projector->staged);
    buffer_free(projector->largest);
}

static bool allocate_buffers(Projector *self, Error *error) {
    Device *device = self->device;
    const Geometry *geometry = &self->geometry;
    const bool adjoint_only = self->options.adjoint_only;
    const int64_t staged = staged_bytes(device, geometry, self->packing, adjoint_only);
    return (self->centers = center_table(device, geometry, self->packing, error)) &&
           (self->back_views =
                back_view_table(device, geometry, self->options.plain_linear, error)) &&
           (adjoint_only ||
            (self->ray_views = ray_view_table(device, geometry, &self->shallow_count, error))) &&
           (staged == 0 || (self->staged = buffer_new(device, staged, error))) &&
           (!self->packing.in_halves ||
            (self->largest = buffer_new(device, packed_bytes(self->packing, 1), error)));
}

static Linop *direct_new(Device *device, const Geometry *geometry, Packing packing,
                         const ProjectorOptions *options, Error *error) {
    Projector *projector = allocate(1, sizeof *projector, error);
    if (!projector) {
        return NULL;
    }
    *projector = (Projector){
        .linop = {.forward = options->adjoint_only ? NULL : project,
                  backproject,
                  linop_sum_weights,
                  release},
        .device = device,
        .geometry = *geometry,
        .packing = packing,
        .options = *options,
    };
    geometry_spaces(geometry, packing, &projector->linop.domain, &projector->linop.range);
    if (!allocate_buffers(projector, error)) {
        linop_free(&projector->linop);
        return NULL;
    }
    return &projector->linop;
}

static double direct_cost(const Geometry *geometry) {
    return (double)(geometry->nx * geometry->ny) * (double)geometry->view_count;
}

const ProjectorKind DIRECT_PROJECTOR = {&PARALLEL_BEAM, METHOD_DIRECT, direct_new,
                                        direct_bytes,   direct_cost,   .has_halves = true};
