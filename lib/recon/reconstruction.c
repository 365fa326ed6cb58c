#include "lib/recon/reconstruction.h"

#include "lib/device/workspace.h"
#include "lib/formula/convert.h"
#include "lib/geometry/rays.h"
#include "lib/scan/describe.h"
#include "lib/scan/part.h"
#include "lib/scan/passes.h"

#include <math.h>
#include <stdlib.h>

#define SAMPLED_SLICES 3
#define SAMPLED_NEIGHBOURS 5

// One pass over some of a volume's slices.
typedef struct {
    Volume *volume;
    const Method *method;
    Range slices;
    bool is_sample;

    // These are set when the pass is settled.
    Geometry geometry;
    ScanPart part;
    int initial_index; // This is the start's place among the sources, or 0 if there is none.
    double scale;      // from values per binned pixel to the output's
} Reconstruction;

// `centers` may be NULL, for the layout that takes the most memory.
static ReconSlab lay_out(const Reconstruction *self, int64_t slices, const double *centers) {
    const Volume *volume = self->volume;
    ReconSlab slab = {self->geometry, volume->projector,
                      .masked = !self->is_sample && volume->spec.masked && volume->margin == 0,
                      .has_start = self->initial_index > 0, .start_scale = self->scale};
    slab.geometry.centers = centers;
    slab.geometry.ny += 2 * volume->margin;
    slab.geometry.nx += 2 * volume->margin;
    // A sample goes unpacked, so that it is whole even in a small budget.
    const Packing packing =
        self->is_sample
            ? packing_unmixed(slices)
            : projector_packing(volume->scan->plan->device, &volume->projector, slices, centers);
    geometry_spaces(&slab.geometry, packing, &slab.domain, &slab.range);
    return slab;
}

// The slices' buffer first holds the corrected sinogram on its way to being interleaved.
static int64_t slices_bytes(const ReconSlab *slab) {
    return max64(space_bytes(slab->domain), space_bytes(slab->range));
}

static int64_t scratch_bytes(void *state, int64_t slices) {
    const Reconstruction *self = state;
    const Method *method = self->method;
    const ReconSlab slab = lay_out(self, slices, NULL);
    const int64_t seam = method->seams && method->halo > 0
                             ? packed_bytes(packing_unmixed(1), slab.domain.per_slice)
                             : 0;
    return space_bytes(slab.range) + slices_bytes(&slab) + seam +
           scan_part_bytes(&self->part,
                           geometry_rows_for(&self->geometry, range_of(0, slices)).count) +
           method->scratch_bytes(method->state, self->volume->scan->plan->device, &slab);
}

static bool load_sinogram(const Reconstruction *self, const Slab *slab, const ReconSlab *recon,
                          CorrectionPass *frames, Error *error) {
    const Geometry *geometry = &self->geometry;
    Slab rows = *slab;
    rows.rows = geometry_rows_for(geometry, slab->rows);
    rows.reach = geometry_rows_for(geometry, slab->reach);
    const bool is_interleaved = geometry_is_slicewise(geometry);
    const Tensor prepared =
        tensor_dense(is_interleaved ? recon->slices : recon->sinogram, DTYPE_FLOAT32,
                     (Shape){3, {geometry->view_count, rows.reach.count, geometry->width}});
    if (self->method->reads_frames) {
        return scan_part_begin(&self->part, &rows, &prepared, frames, error);
    }
    const Tensor by_row = tensor_swap_axes(&prepared, 0, 1);
    return scan_part_prepare(&self->part, &rows, &prepared, error) &&
           (!is_interleaved || interleave(recon->sinogram, recon->range.packing, &by_row, error));
}

// The margin starts at zero. The solver has yet to take its memory, which is several times this.
static bool load_start(const Reconstruction *self, const Tensor *start, const ReconSlab *recon,
                       Error *error) {
    const int64_t margin = self->volume->margin;
    Workspace workspace = {.device = recon->slices->device, .error = error};
    const Shape shape = {3, {recon->domain.packing.slices, recon->geometry.ny, recon->geometry.nx}};
    const Tensor padded = margin > 0 ? workspace_tensor(&workspace, DTYPE_FLOAT32, shape) : *start;
    const Tensor inner =
        tensor_box(&padded, &(Box){3,
                                   {range_of(0, shape.dims[0]), range_of(margin, self->geometry.ny),
                                    range_of(margin, self->geometry.nx)}});
    const bool ok = !workspace.failed &&
                    (margin == 0 ||
                     (buffer_zero(padded.buffer, error) && tensor_convert(&inner, start, error))) &&
                    interleave(recon->slices, recon->domain.packing, &padded, error);
    workspace_free(&workspace);
    return ok;
}

// Writes the slab's own slices. The slices of the halo serve to check the seams.
static bool deliver(const Reconstruction *self, const Slab *slab, const ReconSlab *recon,
                    Error *error) {
    const Packing packing = recon->domain.packing;
    const Finish finish = {self->scale, self->volume->spec.masked, self->volume->margin};
    if (recon->own.count == packing.slices) {
        return deinterleave(&slab->output, recon->slices, packing, finish, error);
    }
    // The solver has freed several times this much.
    Workspace workspace = {.device = recon->slices->device, .error = error};
    const Tensor all =
        workspace_tensor(&workspace, DTYPE_FLOAT32,
                         (Shape){3, {packing.slices, self->geometry.ny, self->geometry.nx}});
    const Tensor own = tensor_narrow(&all, 0, recon->own);
    const bool ok = !workspace.failed &&
                    deinterleave(&all, recon->slices, packing, finish, error) &&
                    tensor_copy(&slab->output, &own, NULL, error) &&
                    seams_add(self->method->seams, &all, 0, recon->own, error);
    workspace_free(&workspace);
    return ok;
}

static bool reconstruct_slab(void *state, const Slab *slab, Error *error) {
    const Reconstruction *self = state;
    Device *device = self->volume->scan->plan->device;
    if (self->is_sample &&
        slab->rows.start > 0) { // The memory was too small for all of the sample.
        return true;
    }
    const Range rows = range_narrow(self->part.rows, slab->reach);
    double sampled[SAMPLED_NEIGHBOURS];
    const double *centers = self->geometry.centers ? self->geometry.centers + rows.start : NULL;
    for (int64_t i = 0; centers && self->is_sample && i < rows.count; i++) {
        sampled[i] = centers[i * rows.step];
    }
    ReconSlab recon = lay_out(self, rows.count, centers && self->is_sample ? sampled : centers);
    const int64_t halo = slab->reach.count - slab->rows.count;
    recon.own = range_of(slab->rows.start - slab->reach.start, recon.domain.packing.slices - halo);
    recon.monitor = slab->monitor;
    CorrectionPass frames = {0};
    recon.frames = self->method->reads_frames ? &frames : NULL;
    bool ok =
        (recon.sinogram = buffer_new(device, space_bytes(recon.range), error)) &&
        (recon.slices = buffer_new(device, slices_bytes(&recon), error)) &&
        load_sinogram(self, slab, &recon, &frames, error) &&
        (!recon.has_start || load_start(self, &slab->inputs[self->initial_index], &recon, error)) &&
        self->method->reconstruct(self->method->state, &recon, error) &&
        (self->is_sample || deliver(self, slab, &recon, error));
    ok = correction_end(&frames, ok, error);
    buffer_free(recon.slices);
    buffer_free(recon.sinogram);
    return ok;
}

Geometry volume_geometry(const Volume *volume) {
    Geometry geometry = volume->scan->geometry;
    const Shape *size = &volume->spec.size;
    if (geometry.rays) {
        return geometry;
    }
    geometry.ny = size->ndim > 0 ? size->dims[size->ndim - 2] : geometry.width;
    geometry.nx = size->ndim > 0 ? size->dims[size->ndim - 1] : geometry.width;
    if (size->ndim == 3) {
        geometry.beam = &VOLUME_MATRIX;
        geometry.nz = size->dims[0];
    }
    return geometry;
}

// Says what the values and the voxels are, and returns the factor from values per binned pixel.
static double describe_output(Volume *volume, const Geometry *geometry) {
    const Scan *scan = volume->scan;
    const ScanInfo *info = &scan->info;
    Shape shape = geometry_volume(geometry);
    if (geometry->rays) {
        shape.dims[0] = info->sweep_centers ? info->sweep_count : info->beam.slices.count;
    }
    const bool is_planar =
        info->projections.is_planar && !info->sweep_centers &&
        (geometry->rays ? info->beam.whole.nz == 1 : geometry_is_slicewise(geometry));
    volume->product = (Product){DTYPE_FLOAT32, shape_for_users(shape, 0, is_planar), "output",
                                .description = describe_slices(scan)};
    return scan_value_scale(scan);
}

// The start has the shape of the whole volume, even if only some slices are made.
static bool check_initial(const Volume *volume, Error *error) {
    const Geometry geometry = volume_geometry(volume);
    const Shape given = source_shape(&volume->spec.initial);
    Shape wanted = volume->product.shape;
    if (wanted.ndim == 3 && geometry_is_slicewise(&geometry)) {
        wanted.dims[0] = volume->scan->info.rows.of_volume.count;
    } else if (wanted.ndim == 3 && geometry.rays) {
        wanted.dims[0] = volume->scan->info.beam.whole.nz;
    }
    return shape_equal(&given, &wanted) ||
           FAIL_AT(error, ERROR_SHAPE_MISMATCH, "initial",
                   "\"initial\" has the shape %s, and the output %s.", shape_text(&given).text,
                   shape_text(&wanted).text);
}

// In voxels.
static double seen_width(const Geometry *geometry) {
    const Orbit *orbit = &geometry->orbit;
    const double width = (double)geometry->width;
    return !geometry->rays
               ? width
               : orbit->column_pitch *
                     (geometry->uses_far_side
                          ? floor(2 * fmax(orbit->center + 0.5, width - 0.5 - orbit->center))
                          : width);
}

// The grid must keep clear of the source.
static int64_t widest_margin(const Geometry *geometry, int64_t wanted) {
    for (Geometry grid = *geometry; geometry->rays && wanted > 0; wanted = wanted * 3 / 4) {
        grid.ny = geometry->ny + 2 * wanted;
        grid.nx = geometry->nx + 2 * wanted;
        if (rays_clear_the_source(&grid) &&
            (double)max64(grid.ny, grid.nx) * geometry->orbit.spread < 1) {
            break;
        }
    }
    return wanted;
}

// A solver explains all that the detector sees, so what lies outside its slices would spoil them.
static void fit_to_sample(Volume *volume, const Geometry *geometry) {
    const Scan *scan = volume->scan;
    const Findings *found = scan->info.found;
    const bool *crosses = found->extent.crosses;
    const bool overfills = found->is_half_acquisition || geometry->uses_far_side
                               ? crosses[0] && crosses[1]
                               : crosses[0] || crosses[1];
    const double side = 2 * (overfills ? found->extent.radius : 0.5) * seen_width(geometry);
    if (!scan->spec.is_checked || scan->spec.has_matrix) {
        return;
    }
    if (scan->spec.is_for_solver) {
        const double lack = fmin(side, LONGEST_SIDE) - (double)min64(geometry->ny, geometry->nx);
        volume->margin = clamp64((int64_t)ceil(lack / 2), 0,
                                 (LONGEST_SIDE - max64(geometry->ny, geometry->nx)) / 2);
        volume->margin = widest_margin(geometry, volume->margin);
    }
    if (overfills) {
        PLAN_WARN(scan->plan,
                  "The sample is wider than the detector, so the grey values are not absolute, and "
                  "drift towards the rim.%s",
                  volume->margin > 0 ? " The slices were solved on a larger grid, and cropped."
                                     : "");
    }
}

static bool settle_volume(void *state, Pass *pass, Error *error) {
    (void)pass;
    Volume *volume = state;
    const Geometry geometry = volume_geometry(volume);
    describe_output(volume, &geometry);
    volume->projector =
        projector_choose(volume->scan->plan->device, &geometry, volume->spec.projector);
    fit_to_sample(volume, &geometry);
    return !volume->spec.initial.field || check_initial(volume, error);
}

bool volume_open(Volume *volume, Scan *scan, const VolumeSpec *spec, Error *error) {
    *volume = (Volume){scan, .spec = *spec};
    if (scan->geometry
            .rays) { // Its later passes are laid out for this projector when they are added.
        const Geometry geometry = volume_geometry(volume);
        volume->projector = projector_choose(scan->plan->device, &geometry, spec->projector);
        describe_output(volume, &geometry);
    }
    return (!spec->initial.field || source_expect(&spec->initial, 2, 3, "slices", error)) &&
           plan_add_step(scan->plan, settle_volume, volume, error);
}

static void add_initial(Reconstruction *self, Pass *pass) {
    self->initial_index = pass_source_count(pass);
    Source *initial = &pass->sources[self->initial_index];
    *initial = self->volume->spec.initial;
    if (initial->selection.ndim == 2) {
        selection_insert_axis(&initial->selection, 0);
    } else if (geometry_is_slicewise(&self->geometry)) {
        selection_narrow(&initial->selection, 0, self->volume->scan->info.rows.slices);
    }
}

static bool settle(void *state, Pass *pass, Error *error) {
    (void)error;
    Reconstruction *self = state;
    Volume *volume = self->volume;
    const Geometry *geometry = &self->geometry;
    self->geometry = volume_geometry(volume);
    volume->projector =
        projector_choose(volume->scan->plan->device, geometry, volume->spec.projector);
    self->part = scan_part(volume->scan, geometry_rows_for(geometry, self->slices));
    scan_part_stream(&self->part, pass);
    SlabTask *task = &pass->task;
    task->state = self;
    task->compute = reconstruct_slab;
    task->scratch_bytes = scratch_bytes;
    task->is_undivided = !geometry_is_slicewise(geometry);
    task->output_axis = 0;
    task->output_shape = (Shape){0};
    pass->arithmetic =
        self->method->projections *
        (double)(self->is_sample ? min64(self->slices.count, SAMPLED_SLICES) : geometry->nz) *
        projector_cost(&volume->projector, geometry);
    if (self->is_sample) {
        self->part.faults = NULL;
        task->granule = packing_granule(false);
        return true;
    }
    self->scale = describe_output(volume, geometry);
    pass->product = volume->product;
    task->granule = packing_granule(volume->projector.in_halves);
    task->halo = self->method->halo;
    task->whole = task->halo > 0 ? WHOLE_IF_IT_FITS : WHOLE_NEVER;
    task->output_shape = geometry_volume(geometry);
    if (volume->spec.initial.field) {
        add_initial(self, pass);
    }
    return true;
}

static bool conclude(void *state, Pass *pass, Error *error) {
    Reconstruction *self = state;
    const Method *method = self->method;
    const bool ok = !method->conclude || method->conclude(method->state, pass, error);
    if (pass->repeats && self->part.faults) {
        *self->part.faults = (CorrectionFaults){0};
    }
    return ok &&
           (self->is_sample || pass->repeats || scan_report_faults(self->volume->scan, error));
}

static Reconstruction *reconstruction_new(Volume *volume, const Method *method, bool is_sample,
                                          Error *error) {
    Reconstruction *self = plan_allocate(volume->scan->plan, 1, sizeof *self, error);
    if (self) {
        *self = (Reconstruction){volume, method, range_of(0, volume_geometry(volume).nz), is_sample,
                                 .scale = 1};
    }
    return self;
}

bool volume_plan_sample(Volume *volume, const Method *method, Error *error) {
    Scan *scan = volume->scan;
    const Geometry geometry = volume_geometry(volume);
    const bool coupled = method->halo > 0;
    // If each row needs its neighbours, scattered rows would need all the rows between them too.
    const bool adjoin = coupled || !(scan->corrected.is_corrected ||
                                     preparation_keeps_rows(&scan->raw.preparation));
    Reconstruction *self = reconstruction_new(volume, method, true, error);
    return self &&
           (!geometry_is_slicewise(&geometry) ||
            plan_telling_rows(scan->plan, scan_sinograms(scan),
                              coupled ? SAMPLED_NEIGHBOURS : SAMPLED_SLICES, adjoin, &self->slices,
                              error)) &&
           plan_add(scan->plan, &(Pass){self, settle, .conclude = conclude}, error);
}

bool volume_plan(Volume *volume, const Method *method, Error *error) {
    Reconstruction *self = reconstruction_new(volume, method, false, error);
    return self && plan_add(volume->scan->plan, &(Pass){self, settle, .conclude = conclude}, error);
}
