#include "lib/projector/fourier.h"

#include "lib/base/system.h"
#include "lib/linop/vectors.h"
#include "lib/projector/gridding.h"

#include <math.h>

// Groups of slices go through the steps together, as long as they fit in so much memory.
#define GPU_BATCH_BYTES (4 * GIB)
#define CPU_BATCH_BYTES (16 * MIB)
// A pixel of the grid and a column of a view each cost about as much as so many of the direct
// projector's updates.
#define COST_OF_A_PIXEL 40
#define COST_OF_A_COLUMN 60

// The groups of slices that go through the steps together, and the complex elements that each needs
// in the two buffers. On a GPU, each buffer also holds transforms between their sweeps.
typedef struct {
    GridLayout layout;
    int64_t groups, sample_room, cell_room;
} Batch;

typedef struct {
    Linop linop;
    Geometry geometry;
    Monitor monitor;
    FourierPlan plan;
    Batch batch;
    TransformContext context;
    Buffer *tables, *centers, *samples, *cells;
} FourierProjector;

static Batch lay_out(const Device *device, const Geometry *geometry, Packing packing,
                     const FourierPlan *plan) {
    const GridLayout layout = grid_layout(device, plan, geometry->view_count, packing.lanes);
    Batch batch = {layout, .sample_room = layout.samples, layout.cells + layout.spare_cells};
    if (device_needs_work_groups(device)) {
        batch.sample_room = max64(batch.sample_room, layout.cells);
        batch.cell_room =
            max64(batch.cell_room, divide_up(geometry->view_count, 2) * plan->detector.length);
    }
    const int64_t bytes =
        min64(device->info.is_gpu ? GPU_BATCH_BYTES : CPU_BATCH_BYTES, device->budget.limit / 16);
    const int64_t of_a_group =
        (batch.sample_room + batch.cell_room) * packing.lanes * (int64_t)sizeof(cl_float2);
    batch.groups = clamp64(bytes / of_a_group, 1, packing.groups);
    return batch;
}

static int64_t batch_bytes(const Batch *batch, Packing packing, int64_t elements) {
    return batch->groups * packing.lanes * elements * (int64_t)sizeof(cl_float2);
}

static int64_t fourier_bytes(const Device *device, const Geometry *geometry, Packing packing,
                             const ProjectorOptions *options) {
    const FourierPlan plan = fourier_plan(device, geometry, &options->choice);
    const Batch batch = lay_out(device, geometry, packing, &plan);
    return plan.floats * (int64_t)sizeof(float) + packed_bytes(packing, 1) +
           batch_bytes(&batch, packing, batch.sample_room + batch.cell_room);
}

static Transform of_views(const FourierProjector *self, const Buffer *sinogram) {
    const FourierPlan *plan = &self->plan;
    const int64_t per_group = self->linop.range.per_slice;
    return (Transform){
        &plan->detector,
        self->geometry.view_count,
        {sinogram,
         {self->context.groups.start * per_group + plan->columns.start, per_group,
          self->geometry.width, 1, SIDE_REAL, .count = (cl_int)plan->columns.count}},
        {self->samples,
         {0, self->batch.layout.samples, self->batch.layout.sample_pitch, 1, SIDE_SPECTRUM,
          (cl_int)plan->sample_count, .taper = (cl_int)plan->detector.taper}},
        plan->phases,
        self->cells};
}

static Transform of_rows(const FourierProjector *self, const Buffer *image) {
    const FourierPlan *plan = &self->plan;
    const int64_t per_group = self->linop.domain.per_slice;
    const cl_int nx = (cl_int)self->geometry.nx;
    return (Transform){&plan->x,
                       self->geometry.ny,
                       {image,
                        {self->context.groups.start * per_group, per_group, nx, 1, SIDE_REAL, nx,
                         nx / 2, (cl_int)plan->x.taper}},
                       {self->cells,
                        {0, self->batch.layout.cells, 1, self->batch.layout.cell_pitch,
                         SIDE_SPECTRUM, .count = (cl_int)self->batch.layout.columns}},
                       .between = self->samples};
}

static Transform of_columns(const FourierProjector *self) {
    const FourierPlan *plan = &self->plan;
    const GridLayout *layout = &self->batch.layout;
    const cl_int ny = (cl_int)self->geometry.ny;
    return (Transform){
        &plan->y,
        self->batch.layout.columns,
        {self->cells,
         {0, layout->cells, layout->cell_pitch, 1, SIDE_COMPLEX, ny, ny / 2,
          (cl_int)plan->y.taper}},
        {self->cells,
         {0, layout->cells, layout->cell_pitch, 1, SIDE_COMPLEX, .count = (cl_int)plan->y.length}},
        .between = self->samples};
}

static bool apply(FourierProjector *self, bool adjoint, const Buffer *image, const Buffer *sinogram,
                  Error *error) {
    const int64_t groups = self->linop.domain.packing.groups;
    const TransformContext *context = &self->context;
    const Gridding gridding = {context, &self->plan, &self->batch.layout, self->samples,
                               self->cells};
    bool ok = true;
    for (int64_t first = 0; ok && first < groups; first += self->batch.groups) {
        self->context.groups = range_of(first, min64(self->batch.groups, groups - first));
        const Transform views = of_views(self, sinogram);
        const Transform columns = of_columns(self);
        const Transform rows = of_rows(self, image);
        ok = monitor_step(&self->monitor, (double)first / (double)groups, error) &&
             (adjoint ? transform_lines(context, &views, false, error) &&
                            gridding_spread(&gridding, error) &&
                            transform_lines(context, &columns, true, error) &&
                            transform_lines(context, &rows, true, error)
                      : transform_lines(context, &rows, false, error) &&
                            transform_lines(context, &columns, false, error) &&
                            gridding_interpolate(&gridding, error) &&
                            transform_lines(context, &views, true, error));
    }
    return ok;
}

static bool project(Linop *linop, Buffer *sinogram, const Buffer *image, Error *error) {
    FourierProjector *self = (FourierProjector *)linop;
    return (self->plan.columns.count == self->geometry.width ||
            buffer_fill(sinogram, 0, range_of(0, space_floats(linop->range)), error)) &&
           apply(self, false, image, sinogram, error);
}

static bool backproject(Linop *linop, Buffer *image, const Buffer *sinogram, Error *error) {
    return apply((FourierProjector *)linop, true, image, sinogram, error);
}

// The weights ripple about zero beside a ray. So a ray that just misses the slice has a sum near
// zero though its weights are not, and each sum is taken to be at least one pixel's.
static bool magnitudes(Linop *linop, Buffer *of_rows, Buffer *of_columns, Error *error) {
    return linop_sum_weights(linop, of_rows, of_columns, error) &&
           vector_raise_to(of_rows, 1, space_floats(linop->range), error) &&
           vector_raise_to(of_columns, 1, space_floats(linop->domain), error);
}

static void release(Linop *linop) {
    FourierProjector *self = (FourierProjector *)linop;
    buffer_free(self->cells);
    buffer_free(self->samples);
    buffer_free(self->centers);
    buffer_free(self->tables);
}

static bool allocate_buffers(FourierProjector *self, Packing packing, bool plain_linear,
                             Error *error) {
    Device *device = self->context.device;
    const Batch *batch = &self->batch;
    if (self->plan.detector.length > LONGEST_TRANSFORM || batch->layout.samples > INT32_MAX) {
        return FAIL_AT(error, ERROR_TOO_LARGE, "method",
                       "The Fourier method cannot take so many samples, or centres so far apart. "
                       "Give \"method\": \"direct\".");
    }
    return (self->context.tables = self->tables =
                fourier_tables(device, &self->plan, &self->geometry, plain_linear, error)) &&
           (self->context.centers = self->centers =
                fourier_centers(device, &self->plan, self->geometry.centers, packing, error)) &&
           (self->samples =
                buffer_new(device, batch_bytes(batch, packing, batch->sample_room), error)) &&
           (self->cells = buffer_new(device, batch_bytes(batch, packing, batch->cell_room), error));
}

static Linop *fourier_new(Device *device, const Geometry *geometry, Packing packing,
                          const ProjectorOptions *options, Error *error) {
    FourierProjector *self = allocate(1, sizeof *self, error);
    if (!self) {
        return NULL;
    }
    const FourierPlan plan = fourier_plan(device, geometry, &options->choice);
    *self = (FourierProjector){
        {.forward = project, backproject, magnitudes, release},
        *geometry,
        options->monitor,
        plan,
        lay_out(device, geometry, packing, &plan),
        .context = {device, packing.lanes, .wide = transform_width(device, &plan, packing.lanes)}};
    geometry_spaces(geometry, packing, &self->linop.domain, &self->linop.range);
    if (!allocate_buffers(self, packing, options->plain_linear, error)) {
        linop_free(&self->linop);
        return NULL;
    }
    return &self->linop;
}

static double fourier_cost(const Geometry *geometry) {
    const double radius = hypot((double)geometry->nx, (double)geometry->ny) / 2;
    const double length = radius + fmin((double)geometry->width / 2, radius) + FOURIER_MARGIN;
    return COST_OF_A_PIXEL * (double)(geometry->nx * geometry->ny) +
           COST_OF_A_COLUMN * (double)geometry->view_count * length;
}

const ProjectorKind FOURIER_PROJECTOR = {&PARALLEL_BEAM, METHOD_FOURIER, fourier_new,
                                         fourier_bytes,  fourier_cost,   .takes_any_centers = true};
