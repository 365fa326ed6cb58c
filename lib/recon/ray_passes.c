#include "lib/recon/ray_passes.h"

#include "lib/scan/describe.h"
#include "lib/scan/part.h"
#include "lib/scan/passes.h"

#include <stdlib.h>

// Neighbouring slabs need many of the same rows, so they should be thick.
#define GRANULE 256

typedef struct {
    const Geometry *geometry;
    int64_t term_slices, terms;
    RayTracer tracer;
    Tensor sums; // A slab of one term needs none.
} Projecting;

// A slab's first term has at least one slice, since it overwrites the frames.
static Range slices_of_term(const Projecting *self, Range rows, int64_t term) {
    const Geometry *geometry = self->geometry;
    const Range seen = range_clip(
        rays_slices_for(geometry, range_of(0, geometry->view_count), rows), geometry->nz);
    const Range own =
        range_clip(range_of(term * self->term_slices, self->term_slices), max64(seen.count, 1));
    return range_of((seen.count ? seen.start : 0) + (own.count ? own.start : 0), own.count);
}

static Box voxels_needed(const void *state, int source, Range rows, int64_t term) {
    (void)source;
    const Projecting *self = state;
    return (Box){1, {slices_of_term(self, rows, term)}};
}

static int64_t most_voxels(const void *state, int source, int64_t rows) {
    (void)source, (void)rows;
    const Projecting *self = state;
    return self->term_slices * self->geometry->ny * self->geometry->nx;
}

static int64_t projecting_bytes(void *state, int64_t rows) {
    const Projecting *self = state;
    const Geometry *geometry = self->geometry;
    return ray_table_bytes(geometry) + ray_project_bytes(geometry, self->term_slices) +
           (self->terms > 1 ? geometry->view_count * rows * geometry->width * (int64_t)sizeof(float)
                            : 0);
}

static bool project_term(void *state, const Slab *slab, Error *error) {
    Projecting *self = state;
    const Geometry *geometry = self->geometry;
    Device *device = slab->inputs[0].buffer->device;
    const Range slices = slices_of_term(self, slab->rows, slab->term);
    if ((!self->tracer.rays && !ray_tracer_open(&self->tracer, device, geometry, error)) ||
        (self->terms > 1 && slab->term == 0 &&
         !tensor_new(&self->sums, device, DTYPE_FLOAT32,
                     (Shape){3, {geometry->view_count, slab->rows.count, geometry->width}},
                     error))) {
        return false;
    }
    const FrameTile frames = {self->terms > 1 ? self->sums : slab->output,
                              range_of(0, geometry->view_count), slab->rows};
    self->tracer.monitor = slab->monitor;
    bool ok = slices.count == 0 ||
              ray_project(&self->tracer, &frames, slab->term > 0, &slab->inputs[0], slices, error);
    if (self->terms > 1 && slab->is_last_term) {
        ok = ok && tensor_copy(&slab->output, &self->sums, NULL, error);
        buffer_free(self->sums.buffer);
        self->sums.buffer = NULL;
    }
    return ok;
}

static void release_projecting(void *state) {
    Projecting *self = state;
    buffer_free(self->sums.buffer);
    ray_tracer_close(&self->tracer);
}

// Either the transpose of the projector on plain frames, or FDK on a scan.
typedef struct {
    Device *device;
    RayTiling tiling;
    Range slices;
    Volume *volume; // NULL for the transpose
    ScanPart part;
    FdkDesign design;

    // These are made when the first tile comes.
    RayTracer tracer;
    Fdk *fdk;
    VoxelFinish finish;
    Buffer *mask, *prepared;
    double radius;
    VoxelSums sums;
} Backprojecting;

// Each slice of a sweep is the same one, with another centre.
static Range slices_of_slab(const Backprojecting *self, Range rows) {
    const bool is_sweep = self->volume && self->volume->scan->info.sweep_centers;
    return is_sweep ? self->slices : range_narrow(self->slices, rows);
}

static Box frames_needed(const void *state, int source, Range rows, int64_t term) {
    const Backprojecting *self = state;
    const FrameTile tile = ray_tile(&self->tiling, term, slices_of_slab(self, rows));
    Box box = {2, {tile.views, tile.rows}};
    if (tile.rows.count == 0) {
        box.ranges[0] = range_of(0, 0);
    } else if (self->volume) {
        box.ranges[0] =
            source == 0 ? tile.views : range_of(0, source_shape(&self->part.fields).dims[0]);
        box.ranges[1] = scan_part_raw_rows(&self->part, tile.rows);
    }
    return box;
}

static int64_t most_pixels(const void *state, int source, int64_t slices) {
    const Backprojecting *self = state;
    const int64_t rows = ray_tiling_rows(&self->tiling, self->slices, slices);
    if (!self->volume) {
        return self->tiling.views * rows * self->tiling.geometry.width;
    }
    const ScanPart *part = &self->part;
    return (source == 0 ? self->tiling.views : source_shape(&part->fields).dims[0]) *
           part->preparation.width *
           (rows * part->starts.step + 2 * preparation_margin(&part->preparation));
}

static int64_t backprojecting_bytes(void *state, int64_t slices) {
    const Backprojecting *self = state;
    const Geometry *geometry = &self->tiling.geometry;
    const int64_t rows = ray_tiling_rows(&self->tiling, self->slices, slices);
    ScanPart part = self->part;
    part.preparation.view_count = self->tiling.views;
    return slices * geometry->ny * geometry->nx * (int64_t)sizeof(float) +
           ray_tiling_bytes(&self->tiling, rows) * 9 / 8 +
           (self->volume ? fdk_bytes(self->device, geometry) + scan_part_bytes(&part, rows) +
                               geometry->nz * (int64_t)sizeof(cl_long)
                         : ray_table_bytes(geometry));
}

static bool aim_fdk(Backprojecting *self, const Slab *slab, Error *error) {
    const Scan *scan = self->volume->scan;
    Geometry geometry = self->tiling.geometry;
    if (self->fdk && !scan->info.sweep_centers) {
        return true;
    }
    if (scan->info.sweep_centers) {
        const double binning = (double)scan->spec.binning;
        geometry.orbit.center =
            (scan->info.sweep_centers[slab->rows.start] - (binning - 1) / 2) / binning;
    }
    fdk_free(self->fdk);
    self->fdk = fdk_new(self->device, &geometry, &self->design, error);
    return self->fdk && (self->mask || !self->volume->spec.masked ||
                         (self->finish.mask = self->mask = ray_mask(
                              self->device, &scan->info.beam.whole, &self->radius, error)));
}

// A row's faults count in the first slab that reads it.
static bool add_scanned(Backprojecting *self, const Slab *slab, FrameTile *tile, Error *error) {
    const Shape shape = {3, {tile->views.count, tile->rows.count, self->tiling.geometry.width}};
    const Range before = slab->rows.start > 0
                             ? ray_tile(&self->tiling, slab->term,
                                        slices_of_slab(self, range_of(0, slab->rows.start)))
                                   .rows
                             : range_of(0, 0);
    const TileAdder adder = fdk_adder(self->fdk);
    if (!buffer_reserve(&self->prepared, self->device, shape_count(&shape) * (int64_t)sizeof(float),
                        error)) {
        return false;
    }
    tile->values = tensor_dense(self->prepared, DTYPE_FLOAT32, shape);
    return scan_part_prepare_tile(&self->part, slab->inputs, tile->views, tile->rows,
                                  before.count ? before.start + before.count : 0, &tile->values,
                                  error) &&
           adder.add(adder.state, &self->sums, tile, error);
}

static bool backproject_term(void *state, const Slab *slab, Error *error) {
    Backprojecting *self = state;
    const Geometry *geometry = &self->tiling.geometry;
    const Range slices = slices_of_slab(self, slab->rows);
    if (slab->term == 0) {
        if (!(self->volume ? aim_fdk(self, slab, error)
                           : self->tracer.rays ||
                                 ray_tracer_open(&self->tracer, self->device, geometry, error)) ||
            !voxel_sums_new(&self->sums, self->device, geometry, slices, error)) {
            return false;
        }
        self->sums.radius = self->mask ? self->radius : self->sums.radius;
    }
    FrameTile tile = ray_tile(&self->tiling, slab->term, slices);
    tile.values = slab->inputs[0];
    bool ok =
        monitor_step(&slab->monitor, 0, error) &&
        (tile.rows.count == 0 ||
         (self->volume ? add_scanned(self, slab, &tile, error)
                       : ray_backproject(&self->tracer, &self->sums, &tile, BY_TRANSPOSE, error)));
    if (slab->is_last_term) {
        ok = ok && voxels_finish(&slab->output, &self->sums.values, slices, self->finish, error);
        buffer_free(self->sums.values.buffer);
        self->sums.values.buffer = NULL;
    }
    return ok;
}

static void release_backprojecting(void *state) {
    Backprojecting *self = state;
    buffer_free(self->sums.values.buffer);
    buffer_free(self->prepared);
    buffer_free(self->mask);
    fdk_free(self->fdk);
    ray_tracer_close(&self->tracer);
}

static SlabTask backprojecting_task(Backprojecting *self, int64_t slices) {
    const Geometry *geometry = &self->tiling.geometry;
    return (SlabTask){
        self,
        backproject_term,
        backprojecting_bytes,
        .granule = GRANULE,
        .whole = WHOLE_IF_IN_PLACE,
        .output_shape = {3, {slices, geometry->ny, geometry->nx}},
        .terms = {self->tiling.count, self, frames_needed, .most_needed = most_pixels},
        .rows = slices};
}

bool ray_projection_plan(Plan *plan, bool is_forward, const Geometry *geometry, Pass *pass,
                         Error *error) {
    if (!is_forward) {
        Backprojecting *self =
            plan_allocate_state(plan, sizeof *self, release_backprojecting, error);
        if (self) {
            *self = (Backprojecting){
                plan->device,
                ray_tiling(plan->device, geometry, transpose_needs(plan->device, geometry)),
                range_of(0, geometry->nz), .finish.scale = 1};
            pass->task = backprojecting_task(self, geometry->nz);
        }
        return self != NULL;
    }
    Projecting *self = plan_allocate_state(plan, sizeof *self, release_projecting, error);
    if (self) {
        const int64_t slices = ray_slab_slices(plan->device, geometry);
        *self = (Projecting){geometry, slices, .terms = divide_up(geometry->nz, slices)};
        pass->task =
            (SlabTask){self,
                       project_term,
                       projecting_bytes,
                       .output_axis = 1,
                       .granule = GRANULE,
                       .whole = WHOLE_IF_IN_PLACE,
                       .output_shape = pass->task.output_shape,
                       .terms = {self->terms, self, voxels_needed, .most_needed = most_voxels},
                       .rows = geometry->height};
    }
    return self != NULL;
}

static bool settle_fdk(void *state, Pass *pass, Error *error) {
    (void)error;
    Backprojecting *self = state;
    Scan *scan = self->volume->scan;
    const Geometry *geometry = &scan->geometry;
    const bool is_sweep = scan->info.sweep_centers != NULL;
    const int64_t slices = is_sweep ? scan->info.sweep_count : self->slices.count;
    Geometry widest = *geometry;
    if (is_sweep) { // This centre needs the most columns and rows.
        widest.orbit.center = 0;
    }
    self->tiling = ray_tiling(self->device, geometry, fdk_needs(self->device, &widest));
    self->part = scan_part(scan, range_of(0, geometry->height));
    self->finish.scale = scan_value_scale(scan);
    scan_part_stream(&self->part, pass);
    pass->task = backprojecting_task(self, slices);
    pass->task.terms.most_rows = is_sweep;
    pass->product = self->volume->product;
    pass->arithmetic = (double)slices * projector_cost(&self->volume->projector, geometry);
    return true;
}

static bool conclude_fdk(void *state, Pass *pass, Error *error) {
    (void)pass;
    const Scan *scan = ((Backprojecting *)state)->volume->scan;
    return scan->info.faults.seen == 0 || scan_report_faults(scan, error);
}

bool fdk_plan(Volume *volume, FilterKind filter, double cutoff, Error *error) {
    Scan *scan = volume->scan;
    if (scan->geometry.orbit.lean != 0 && scan->geometry.orbit.rise != 0) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "laminography_deg",
                       "Filtered backprojection cannot take a helix whose axis leans. Use cgls, "
                       "sirt, tv or tgv.");
    }
    Backprojecting *self =
        plan_allocate_state(scan->plan, sizeof *self, release_backprojecting, error);
    if (!self) {
        return false;
    }
    *self = (Backprojecting){scan->plan->device, .slices = scan->info.beam.slices, .volume = volume,
                             .design = {filter, .cutoff = cutoff}};
    return scan_plan_by_views(scan, error) &&
           plan_add(scan->plan, &(Pass){self, settle_fdk, .conclude = conclude_fdk}, error);
}
