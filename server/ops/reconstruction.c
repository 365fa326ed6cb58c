#include "server/ops/reconstruction.h"

#include "lib/base/digest.h"
#include "lib/device/workspace.h"
#include "server/ops/delivery.h"
#include "server/ops/scan_part.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SAMPLED_SLICES 3
#define SAMPLED_NEIGHBOURS 5

const Param MASK_PARAM[] = {
    {"mask", &BOOLEAN_TYPE, .fallback = "true",
     .help = "Zero each slice outside its inscribed circle."},
    {0},
};

const Param PART_PARAMS[] = {
    {"slices", &TEXT_TYPE,
     .help = "Make only these of the volume's slices: \"start:stop:step\". A centre or a lambda "
             "that is searched for is that of these alone."},
    {"dry_run", &BOOLEAN_TYPE, .fallback = "false",
     .help = "Check all, find the centre and lambda and give the result, but make no slices."},
    {0},
};

typedef struct {
    Scan *scan;
    const Method *method;
    ScanPart part;
    Finish finish;
    bool is_sample, has_start, in_halves;
} Reconstruction;

// `centers` may be NULL, for the layout that takes the most memory.
static ReconSlab lay_out(const Reconstruction *self, int64_t rows, const double *centers) {
    const Scan *scan = self->scan;
    ReconSlab slab = {scan->geometry, .masked = self->finish.masked, .has_start = self->has_start,
                      .start_scale = self->finish.scale};
    slab.geometry.centers = centers;
    // A sample goes unpacked, so that it is whole even in a small budget.
    slab.packing = slab.slice_packing =
        self->is_sample ? packing_unmixed(rows)
                        : packing_for_projector(scan->call->device, rows, centers, self->in_halves);
    if (scan->volume_depth) {
        slab.geometry.width *= scan->rows.count;
        slab.packing = packing_unmixed(1);
        slab.slice_packing = packing_unmixed(scan->volume_depth);
    }
    return slab;
}

static int64_t sinogram_bytes(const ReconSlab *slab) {
    return packed_bytes(slab->packing, slab->geometry.view_count * slab->geometry.width);
}

// The slices' buffer first holds the corrected sinogram on its way to being interleaved.
static int64_t slices_bytes(const ReconSlab *slab) {
    return max64(packed_bytes(slab->slice_packing, slab->geometry.ny * slab->geometry.nx),
                 sinogram_bytes(slab));
}

static int64_t scratch_bytes(void *state, int64_t rows) {
    const Reconstruction *self = state;
    const Scan *scan = self->scan;
    const ReconSlab slab = lay_out(self, rows, NULL);
    const int64_t seam = self->method->seams && self->method->halo > 0
                             ? packed_bytes(packing_unmixed(1), slab.geometry.ny * slab.geometry.nx)
                             : 0;
    return sinogram_bytes(&slab) + slices_bytes(&slab) + seam +
           scan_part_bytes(&self->part, scan->volume_depth ? scan->rows.count : rows) +
           self->method->scratch_bytes(self->method->state, scan->call->device, &slab);
}

static bool load_sinogram(const Reconstruction *self, const Slab *slab, const ReconSlab *recon,
                          CorrectionPass *frames, Error *error) {
    const Scan *scan = self->scan;
    Slab rows = *slab;
    if (scan->volume_depth) {
        rows.rows = rows.reach = range_of(0, scan->rows.count);
    }
    const Tensor prepared = tensor_dense(
        scan->volume_depth ? recon->sinogram : recon->slices, DTYPE_FLOAT32,
        (Shape){3, {scan->geometry.view_count, rows.reach.count, scan->geometry.width}});
    if (self->method->reads_frames) {
        return scan_part_begin(&self->part, &rows, &prepared, frames, error);
    }
    const Tensor by_row = tensor_swap_axes(&prepared, 0, 1);
    return scan_part_prepare(&self->part, &rows, &prepared, error) &&
           (scan->volume_depth || interleave(recon->sinogram, recon->packing, &by_row, error));
}

// Writes the slab's own slices. Those of its halo serve to check the seams.
static bool deliver(const Reconstruction *self, const Slab *slab, const ReconSlab *recon,
                    Error *error) {
    const int64_t slices = recon->slice_packing.slices;
    if (recon->own.count == slices) {
        return deinterleave(&slab->output, recon->slices, recon->slice_packing, self->finish,
                            error);
    }
    // The solver has freed several times this much.
    Workspace workspace = {.device = recon->slices->device, .error = error};
    const Tensor all = workspace_tensor(
        &workspace, DTYPE_FLOAT32, (Shape){3, {slices, recon->geometry.ny, recon->geometry.nx}});
    const Tensor own = tensor_narrow(&all, 0, recon->own);
    const bool ok = !workspace.failed &&
                    deinterleave(&all, recon->slices, recon->slice_packing, self->finish, error) &&
                    tensor_copy(&slab->output, &own, NULL, error) &&
                    seams_add(self->method->seams, &all, 0, recon->own, error);
    workspace_free(&workspace);
    return ok;
}

static bool compute(void *state, const Slab *slab, Error *error) {
    const Reconstruction *self = state;
    const Scan *scan = self->scan;
    Device *device = scan->call->device;
    if (self->is_sample && slab->rows.start > 0) { // memory was too short for all of the sample
        return true;
    }
    const Range rows =
        scan->volume_depth ? self->part.rows : range_narrow(self->part.rows, slab->reach);
    double sampled[SAMPLED_NEIGHBOURS];
    const double *centers = scan->geometry.centers ? scan->geometry.centers + rows.start : NULL;
    for (int64_t i = 0; centers && self->is_sample && i < rows.count; i++) {
        sampled[i] = centers[i * rows.step];
    }
    ReconSlab recon = lay_out(self, rows.count, centers && self->is_sample ? sampled : centers);
    recon.own = scan->volume_depth
                    ? range_of(0, scan->volume_depth)
                    : range_of(slab->rows.start - slab->reach.start, slab->rows.count);
    recon.monitor = slab->monitor;
    CorrectionPass frames = {0};
    recon.frames = self->method->reads_frames ? &frames : NULL;
    bool ok = (recon.sinogram = buffer_new(device, sinogram_bytes(&recon), error)) &&
              (recon.slices = buffer_new(device, slices_bytes(&recon), error)) &&
              load_sinogram(self, slab, &recon, &frames, error) &&
              (!self->has_start || interleave(recon.slices, recon.slice_packing,
                                              &slab->inputs[self->part.input_count], error)) &&
              self->method->reconstruct(self->method->state, &recon, error) &&
              (self->is_sample || deliver(self, slab, &recon, error));
    ok = correction_end(&frames, ok, error);
    buffer_free(recon.slices);
    buffer_free(recon.sinogram);
    return ok;
}

bool reconstruction_open(Call *call, Scan *scan, Error *error) {
    if (!scan_open(call, scan, error) || !scan_settle_centers(scan, error) ||
        !scan_finish(scan, error)) {
        return false;
    }
    geometry_read_size(call, &scan->geometry);
    return true;
}

static SlabTask task_for(Reconstruction *self) {
    SlabTask task = scan_part_task(&self->part);
    task.state = self;
    task.compute = compute;
    task.scratch_bytes = scratch_bytes;
    task.more_inputs += self->has_start;
    task.granule = packing_granule(self->in_halves);
    task.is_undivided = self->scan->volume_depth > 0;
    task.output_axis = 0;
    task.output_shape = (Shape){0};
    return task;
}

static Shape slices_shape(const Scan *scan) {
    return (Shape){3,
                   {scan->volume_depth ? scan->volume_depth : scan->rows.count, scan->geometry.ny,
                    scan->geometry.nx}};
}

static Product product_of(const Scan *scan) {
    return (Product){
        .shape = shape_for_users(slices_shape(scan), 0, scan->is_planar && !scan->volume_depth)};
}

// Leaves `initial` zeroed if there is none.
static bool open_initial(Scan *scan, Input *initial, Error *error) {
    *initial = (Input){0};
    if (!json_get(scan->call->params, "initial")) {
        return true;
    }
    Shape wanted = product_of(scan).shape;
    if (wanted.ndim == 3 && !scan->volume_depth) {
        wanted.dims[0] = scan->volume_rows.count;
    }
    if (!input_open(scan->call, "initial", initial, error) ||
        !input_expect(initial, 2, 3, "slices", error)) {
        return false;
    }
    const Shape given = input_shape(initial);
    if (!shape_equal(&given, &wanted)) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "initial",
                       "\"initial\" has the shape %s, and the output %s.", shape_text(&given).text,
                       shape_text(&wanted).text);
    }
    if (given.ndim == 2) {
        selection_insert_axis(&initial->selection, 0);
    } else if (!scan->volume_depth) {
        selection_narrow(&initial->selection, 0, scan->slices);
    }
    return true;
}

bool reconstruction_sample(Scan *scan, const Method *method, bool is_long, Error *error) {
    const int64_t all = scan->rows.count;
    const bool coupled = method->halo > 0;
    // Rows that take others with them would take all that lie between.
    const bool adjoin = coupled || !preparation_keeps_rows(&scan->preparation);
    Range rows = range_of(0, all);
    Input initial; // checked before the work
    if (!open_initial(scan, &initial, error) || !stream_preload(scan->call, &scan->frames, error) ||
        (!scan->volume_depth &&
         !scan_telling_rows(scan, coupled ? SAMPLED_NEIGHBOURS : SAMPLED_SLICES, adjoin, &rows,
                            error))) {
        return false;
    }
    Reconstruction self = {scan, method, scan_part(scan, rows), {.scale = 1}, .is_sample = true};
    self.part.faults = NULL;
    const int64_t count = rows.count;
    // A search solves the sample five or six times over.
    const double share = is_long ? 6.0 * (double)count / (double)(6 * count + all) : 0;
    const SlabTask task = task_for(&self);
    return stream_to_sink(scan->call, &task, self.part.inputs, NULL,
                          call_take_progress(scan->call, share), error);
}

// Says what the values and the voxels are, and gives the factor from values per binned pixel.
static double settle_units(const Scan *scan, Product *product) {
    Call *call = scan->call;
    const bool is_per_cm = json_get(call->params, "pixel_size_um") != NULL;
    product->units = is_per_cm ? "1/cm" : "1/pixel";
    json_set_text(call->result, "units", product->units);
    if (!isnan(scan->pixel_um)) {
        const double voxel_um = scan->pixel_um * (double)scan->binning;
        const bool is_cube =
            scan->rows.count == 1 ||
            (double)llabs(scan->rows.step) * scan->row_pitch == (double)scan->binning;
        json_set_number(call->result, "voxel_size_um", voxel_um);
        product->voxel_um = is_cube ? voxel_um : 0;
    }
    return (is_per_cm ? 1e4 / scan->pixel_um : 1) / (double)scan->binning;
}

// Parts that are made at different times must show that they read the same files.
static void report_fingerprint(Call *call) {
    uint64_t digest = DIGEST_START;
    for (int i = 0; i < call->file_count; i++) {
        digest = stamps_digest(reader_files(call->files[i]), digest);
    }
    char text[17];
    snprintf(text, sizeof text, "%016" PRIx64, digest);
    json_set_text(call->result, "fingerprint", text);
}

bool reconstruction_run(Scan *scan, const Method *method, Error *error) {
    Call *call = scan->call;
    Product product = product_of(scan);
    Reconstruction self = {
        scan,
        method,
        scan_part(scan, range_of(0, scan->rows.count)),
        {settle_units(scan, &product), .masked = param_flag(call->params, "mask", true)},
        .has_start = json_get(call->params, "initial") != NULL,
        .in_halves = settle_precision(call, &scan->geometry, scan->rows.count)};
    SlabTask task = task_for(&self);
    task.halo = method->halo;
    task.whole = method->halo > 0 ? WHOLE_IF_IT_FITS : WHOLE_NEVER;
    task.output_shape = slices_shape(scan);
    if (!open_initial(scan, &self.part.inputs[self.part.input_count], error)) {
        return false;
    }
    if (scan->is_dry || json_get(call->params, "slices")) {
        report_fingerprint(call);
    }
    if (scan->is_dry) {
        json_set(call->result, "shape", json_shape(&product.shape));
        json_set_integer(call->result, "halo", method->halo);
        return true;
    }
    return stream_to_output(call, &task, scan->only_row ? NULL : self.part.inputs, &product,
                            error) &&
           scan_report_faults(scan, error);
}
