#include "server/ops/reconstruction.h"

#include "server/ops/stream.h"

const Param MASK_PARAM[] = {
    {"mask", &BOOLEAN_TYPE, .fallback = "true",
     .help = "Zero each slice outside its inscribed circle."},
    {0},
};

typedef struct {
    Scan *scan;
    const Method *method;
    Finish finish;
} Reconstruction;

// The slices' buffer first holds the corrected sinogram on its way to being interleaved.
static int64_t slices_bytes(const Geometry *geometry, Packing packing) {
    return packed_bytes(packing,
                        max64(geometry->ny * geometry->nx, geometry->view_count * geometry->width));
}

static int64_t scratch_bytes(void *state, int64_t rows) {
    const Reconstruction *self = state;
    const Scan *scan = self->scan;
    const Geometry *geometry = &scan->geometry;
    const Packing packing = packing_for(scan->call->device, rows, NULL);
    return packed_bytes(packing, geometry->view_count * geometry->width) +
           slices_bytes(geometry, packing) +
           correction_bytes(&scan->correction, geometry->view_count, rows) +
           self->method->scratch_bytes(self->method->state, scan, packing);
}

static bool load_sinogram(Scan *scan, const Slab *slab, const ReconSlab *recon, Error *error) {
    const Tensor corrected = tensor_dense(recon->slices, DTYPE_FLOAT32, slab->input.layout.shape);
    const Tensor by_row = tensor_swap_axes(&corrected, 0, 1);
    return scan_correct(scan, &corrected, &slab->input, slab->rows, error) &&
           interleave(recon->sinogram, recon->packing, &by_row, error);
}

static bool compute(void *state, const Slab *slab, Error *error) {
    const Reconstruction *self = state;
    Device *device = self->scan->call->device;
    const Geometry geometry = geometry_from_slice(&self->scan->geometry, slab->rows.start);
    const Packing packing = packing_for(device, slab->rows.count, geometry.centers);
    ReconSlab recon = {geometry, packing, .masked = self->finish.masked, .monitor = slab->monitor};
    bool ok = (recon.sinogram = buffer_new(
                   device, packed_bytes(packing, geometry.view_count * geometry.width), error)) &&
              (recon.slices = buffer_new(device, slices_bytes(&geometry, packing), error)) &&
              load_sinogram(self->scan, slab, &recon, error) &&
              self->method->reconstruct(self->method->state, &recon, error) &&
              deinterleave(&slab->output, recon.slices, packing, self->finish, error);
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

bool reconstruction_run(Scan *scan, const Method *method, Error *error) {
    Call *call = scan->call;
    const double pixel_um = param_number(call->params, "pixel_size_um", 0);
    json_set_text(call->result, "units", pixel_um > 0 ? "1/cm" : "1/pixel");
    Reconstruction self = {
        scan, method, {pixel_um > 0 ? 1e4 / pixel_um : 1, param_flag(call->params, "mask", true)}};
    const SlabTask task = {
        &self,
        compute,
        scratch_bytes,
        .input_axis = 1,
        .granule = FULL_LANES,
        .output_shape = {3, {scan->rows.count, scan->geometry.ny, scan->geometry.nx}}};
    const Product product = {.shape = shape_for_users(task.output_shape, 0, scan->is_planar)};
    return stream_to_output(call, &task, &scan->frames, &product, error) &&
           scan_report_faults(scan, error);
}
