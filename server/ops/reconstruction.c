#include "server/ops/reconstruction.h"

#include "lib/prep/rows.h"
#include "server/ops/stream.h"

#define SAMPLED_SLICES 3
#define SAMPLED_NEIGHBOURS 5

const Param MASK_PARAM[] = {
    {"mask", &BOOLEAN_TYPE, .fallback = "true",
     .help = "Zero each slice outside its inscribed circle."},
    {0},
};

typedef struct {
    Scan *scan;
    const Method *method;
    Range rows; // of the scan's, that are streamed
    Finish finish;
    bool is_sample, has_start;
} Reconstruction;

// `centers` may be NULL, for the layout that takes the most memory.
static ReconSlab lay_out(const Reconstruction *self, int64_t rows, const double *centers) {
    const Scan *scan = self->scan;
    ReconSlab slab = {scan->geometry, .masked = self->finish.masked, .has_start = self->has_start,
                      .start_scale = self->finish.scale};
    slab.geometry.centers = centers;
    // A sample goes unpacked, so that it is whole even in a small budget.
    slab.packing = slab.slice_packing =
        self->is_sample ? (Packing){rows, rows, 1} : packing_for(scan->call->device, rows, centers);
    if (scan->volume_depth) {
        slab.geometry.width *= scan->rows.count;
        slab.packing = (Packing){1, 1, 1};
        slab.slice_packing = (Packing){scan->volume_depth, scan->volume_depth, 1};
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
    return sinogram_bytes(&slab) + slices_bytes(&slab) +
           correction_bytes(&scan->correction, scan->geometry.view_count,
                            scan->volume_depth ? scan->rows.count : rows) +
           self->method->scratch_bytes(self->method->state, scan->call->device, &slab);
}

static bool load_sinogram(const Reconstruction *self, const Slab *slab, Range rows,
                          const ReconSlab *recon, Error *error) {
    Scan *scan = self->scan;
    const Tensor *frames = &slab->inputs[0];
    const Tensor corrected = tensor_dense(scan->volume_depth ? recon->sinogram : recon->slices,
                                          DTYPE_FLOAT32, frames->layout.shape);
    const Tensor by_row = tensor_swap_axes(&corrected, 0, 1);
    // Faults are counted where a row is the slab's own, and so only once.
    const Range own = range_of(slab->rows.start - slab->reach.start, slab->rows.count);
    const int64_t cuts[] = {0, scan->volume_depth ? 0 : own.start,
                            scan->volume_depth ? rows.count : own.start + own.count, rows.count};
    for (int part = 0; part < 3; part++) {
        const Range range = range_of(cuts[part], cuts[part + 1] - cuts[part]);
        const Tensor from = tensor_narrow(frames, 1, range);
        const Tensor to = tensor_narrow(&corrected, 1, range);
        CorrectionFaults uncounted = {0};
        if (range.count > 0 &&
            !correction_apply(&scan->correction, &to, &from, range_narrow(rows, range),
                              part == 1 && !self->is_sample ? &scan->faults : &uncounted, error)) {
            return false;
        }
    }
    return scan->volume_depth || interleave(recon->sinogram, recon->packing, &by_row, error);
}

static bool compute(void *state, const Slab *slab, Error *error) {
    const Reconstruction *self = state;
    const Scan *scan = self->scan;
    Device *device = scan->call->device;
    if (self->is_sample && slab->rows.start > 0) { // memory was too short for all of the sample
        return true;
    }
    const Range rows = scan->volume_depth ? self->rows : range_narrow(self->rows, slab->reach);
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
    Finish finish = self->finish;
    finish.skipped = recon.own.start;
    bool ok = (recon.sinogram = buffer_new(device, sinogram_bytes(&recon), error)) &&
              (recon.slices = buffer_new(device, slices_bytes(&recon), error)) &&
              load_sinogram(self, slab, rows, &recon, error) &&
              (!self->has_start ||
               interleave(recon.slices, recon.slice_packing, &slab->inputs[1], error)) &&
              self->method->reconstruct(self->method->state, &recon, error) &&
              (self->is_sample ||
               deinterleave(&slab->output, recon.slices, recon.slice_packing, finish, error));
    buffer_free(recon.slices);
    buffer_free(recon.sinogram);
    return ok;
}

bool reconstruction_open(Call *call, Scan *scan, Error *error) {
    if (!scan_open(call, scan, error)) {
        return false;
    }
    geometry_read_size(call, &scan->geometry);
    return scan_settle_centers(scan, error);
}

static SlabTask task_for(Reconstruction *self) {
    return (SlabTask){self,
                      compute,
                      scratch_bytes,
                      .input_axes = {1, 0},
                      .granule = FULL_LANES,
                      .is_undivided = self->scan->volume_depth > 0};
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
    const Shape wanted = product_of(scan).shape;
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
    }
    return true;
}

// Judges by one view where the sample is.
static bool choose_rows(const Scan *scan, bool neighbours, Range *rows, Error *error) {
    const int64_t all = scan->rows.count;
    const int64_t count = min64(all, neighbours ? SAMPLED_NEIGHBOURS : SAMPLED_SLICES);
    *rows = range_of(0, all);
    if (scan->volume_depth || count == all) {
        return true;
    }
    float *view = call_allocate(scan->call, all * scan->geometry.width, sizeof *view, error);
    if (!view || !scan_read(scan, range_of(scan->geometry.view_count / 2, 1), *rows, view, error)) {
        return false;
    }
    *rows = telling_rows(view, all, scan->geometry.width, count, neighbours);
    return true;
}

bool reconstruction_sample(Scan *scan, const Method *method, bool is_long, Error *error) {
    Reconstruction self = {scan, method, .finish = {.scale = 1}, .is_sample = true};
    Input initial; // checked before the work
    if (!open_initial(scan, &initial, error) || !stream_preload(scan->call, &scan->frames, error) ||
        !choose_rows(scan, method->halo > 0, &self.rows, error)) {
        return false;
    }
    const int64_t all = scan->rows.count;
    const int64_t count = self.rows.count;
    Input frames = scan->frames;
    selection_narrow(&frames.selection, 1, self.rows);
    // A search solves the sample five or six times over.
    Monitor *whole = &scan->call->report->monitor;
    const double share = is_long ? 6.0 * (double)count / (double)(6 * count + all) : 0;
    const Monitor monitor = monitor_part(whole, 0, share);
    *whole = monitor_part(whole, share, 1);
    const SlabTask task = task_for(&self);
    return stream_to_sink(scan->call, &task, &frames, NULL, monitor, error);
}

bool reconstruction_run(Scan *scan, const Method *method, Error *error) {
    Call *call = scan->call;
    const double pixel_um = param_number(call->params, "pixel_size_um", 0);
    json_set_text(call->result, "units", pixel_um > 0 ? "1/cm" : "1/pixel");
    Input inputs[2] = {scan->frames};
    if (!open_initial(scan, &inputs[1], error)) {
        return false;
    }
    Reconstruction self = {
        scan,
        method,
        range_of(0, scan->rows.count),
        {pixel_um > 0 ? 1e4 / pixel_um : 1, .masked = param_flag(call->params, "mask", true)},
        .has_start = inputs[1].field != NULL};
    const Product product = product_of(scan);
    SlabTask task = task_for(&self);
    task.more_inputs = self.has_start;
    task.halo = method->halo;
    task.output_shape = slices_shape(scan);
    return stream_to_output(call, &task, inputs, &product, error) &&
           scan_report_faults(scan, error);
}
