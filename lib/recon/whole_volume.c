#include "lib/recon/whole_volume.h"

#include "lib/device/paging.h"
#include "lib/formula/convert.h"
#include "lib/projector/ray_tracer.h"
#include "lib/scan/describe.h"
#include "lib/scan/part.h"
#include "lib/scan/passes.h"

#define USABLE_SHARE 0.9 // of a budget; the rest is for slabs on their way in and out
#define USUAL_PROJECTIONS 100
// A launch holds a slice and its two neighbours, of up to so many vectors.
#define MOST_PAGED_SLICES 63

typedef struct {
    Volume *volume;
    Iterative *iterative;
    ReconSlab slab;
    ScanPart part;
    Range start; // the volume's slices that the grid holds
    Buffer *mask;
} Solving;

static void set_home(ReconSlab *slab, bool is_on_host) {
    slab->domain.is_on_host = slab->range.is_on_host = is_on_host;
}

static bool choose_home(Solving *self, Error *error) {
    const Device *device = self->volume->scan->plan->device;
    ReconSlab *slab = &self->slab;
    const int64_t tiles = iterative_tile_bytes(self->iterative, device, slab);
    const int64_t given = space_bytes(slab->domain) + space_bytes(slab->range);
    const int64_t all = given + iterative_bytes(self->iterative, device, slab);
    const int64_t largest = max64(iterative_components(self->iterative) * space_bytes(slab->domain),
                                  space_bytes(slab->range));
    if ((double)all <= USABLE_SHARE * (double)device->budget.limit &&
        largest <= device->info.largest_buffer) {
        return true;
    }
    set_home(slab, true);
    const int64_t vectors = given + iterative_bytes(self->iterative, device, slab) - tiles;
    const int64_t slice = slab->domain.per_slice * (int64_t)sizeof(float);
    const int64_t pages =
        tiles + max64(paging_bytes(device),
                      max64(MOST_PAGED_SLICES * iterative_components(self->iterative) / 6 * slice,
                            4 * space_bytes(slab->range) / slab->range.cuts));
    if ((double)vectors > USABLE_SHARE * (double)device->host_budget->limit) {
        return FAIL(error, ERROR_OUT_OF_MEMORY,
                    "This solver needs %s on the device, whose budget is %s, or else %s on the "
                    "host, whose budget is %s. Use \"binning\", a smaller \"size\" or some "
                    "\"slices\", or raise --host-memory.",
                    format_bytes((int64_t)((double)all / USABLE_SHARE)).text,
                    format_bytes(device->budget.limit).text,
                    format_bytes((int64_t)((double)vectors / USABLE_SHARE)).text,
                    format_bytes(device->host_budget->limit).text);
    }
    return pages <= device->budget.limit ||
           FAIL(error, ERROR_OUT_OF_MEMORY,
                "Even with its vectors on the host, this solver needs %s of device memory, and the "
                "budget is %s. Use \"binning\" or a smaller \"size\", or raise --device-memory.",
                format_bytes(pages).text, format_bytes(device->budget.limit).text);
}

static bool take_rows(void *state, const Slab *slab, Error *error) {
    const Solving *self = state;
    const Tensor whole = tensor_dense(self->slab.sinogram, DTYPE_FLOAT32, self->slab.range.shape);
    const Tensor rows = tensor_narrow(&whole, 1, slab->rows);
    Page page;
    const bool ok = page_open(&page, &rows, PAGE_WRITE, error) &&
                    scan_part_prepare(&self->part, slab, &page.tensor, error);
    return page_close(&page, ok, error);
}

static int64_t loading_bytes(void *state, int64_t rows) {
    const Solving *self = state;
    return scan_part_bytes(&self->part, rows) + self->slab.range.is_on_host *
                                                    space_bytes(self->slab.range) /
                                                    self->slab.geometry.height * rows;
}

static bool settle_loading(void *state, Pass *pass, Error *error) {
    Solving *self = state;
    const Volume *volume = self->volume;
    ReconSlab *slab = &self->slab;
    if (!slab->sinogram) {
        *slab = (ReconSlab){volume->scan->geometry, volume->projector,
                            .start_scale = scan_value_scale(volume->scan)};
        slab->geometry.ny += 2 * volume->margin;
        slab->geometry.nx += 2 * volume->margin;
        slab->own = range_of(0, slab->geometry.nz);
        geometry_spaces(&slab->geometry, packing_unmixed(1), &slab->domain, &slab->range);
    }
    self->part = scan_part(volume->scan, range_of(0, slab->geometry.height));
    scan_part_stream(&self->part, pass);
    pass->task.state = self;
    pass->task.compute = take_rows;
    pass->task.scratch_bytes = loading_bytes;
    pass->task.output_shape = (Shape){0};
    const bool ok = slab->sinogram || choose_home(self, error);
    error->is_lasting = !ok;
    return ok;
}

static bool allocate_data(void *state, Pass *pass, Error *error) {
    Solving *self = state;
    Pass loading = *pass;
    return settle_loading(self, &loading, error) &&
           (self->slab.sinogram =
                space_buffer(self->volume->scan->plan->device, self->slab.range, 1, error));
}

static bool report_faults(void *state, Pass *pass, Error *error) {
    (void)pass;
    return scan_report_faults(((Solving *)state)->volume->scan, error);
}

static bool calibrate(void *state, const Slab *slab, Error *error) {
    Solving *self = state;
    self->slab.monitor = slab->monitor;
    return (self->slab.slices =
                space_buffer(self->slab.sinogram->device, self->slab.domain, 1, error)) &&
           iterative_calibrate(self->iterative, &self->slab, error) &&
           buffer_zero(self->slab.slices, error);
}

// Brings some of the volume's slices to the device. `inner` gets them without the margin.
static bool open_slices(const Solving *self, Range slices, PageUse use, Page *page, Tensor *inner,
                        Error *error) {
    const Scan *scan = self->volume->scan;
    const int64_t margin = self->volume->margin;
    const Tensor grid =
        tensor_dense(self->slab.slices, DTYPE_FLOAT32, geometry_volume(&self->slab.geometry));
    const Tensor part = tensor_narrow(
        &grid, 0, (Range){slices.start - scan->info.beam.grid.start, slices.step, slices.count});
    const bool ok = page_open(page, &part, use, error);
    *inner = tensor_box(&page->tensor,
                        &(Box){3,
                               {range_of(0, slices.count), range_of(margin, scan->geometry.ny),
                                range_of(margin, scan->geometry.nx)}});
    return ok;
}

static int64_t page_bytes(void *state, int64_t slices) {
    const Solving *self = state;
    return self->slab.domain.is_on_host * slices * self->slab.domain.per_slice *
               (int64_t)sizeof(float) +
           self->volume->scan->info.beam.whole.nz * (int64_t)sizeof(cl_long) + SMALL_BUFFERS;
}

static bool take_start(void *state, const Slab *slab, Error *error) {
    Solving *self = state;
    Page page;
    Tensor inner;
    self->slab.has_start = true;
    const bool ok = open_slices(self, range_narrow(self->start, slab->rows), PAGE_UPDATE, &page,
                                &inner, error) &&
                    tensor_convert(&inner, &slab->inputs[0], error);
    return page_close(&page, ok, error);
}

static bool plan_start(Solving *self, Error *error) {
    const ScanBeam *beam = &self->volume->scan->info.beam;
    Source start = self->volume->spec.initial;
    if (start.selection.ndim == 2) {
        selection_insert_axis(&start.selection, 0);
    }
    // The shape is checked by an earlier pass.
    self->start = range_clip(beam->grid, min64(beam->whole.nz, source_shape(&start).dims[0]));
    return plan_add(self->volume->scan->plan,
                    &(Pass){.task = {self, take_start, page_bytes, .input_axes = {0}},
                            .sources = {source_narrow(&start, 0, self->start)}},
                    error);
}

static bool solve(void *state, const Slab *slab, Error *error) {
    Solving *self = state;
    Iterative *iterative = self->iterative;
    self->slab.monitor = slab->monitor;
    const bool ok = iterative_run(iterative, &self->slab, error);
    buffer_free(self->slab.sinogram);
    self->slab.sinogram = NULL;
    if (ok && iterative->tolerance > 0 && iterative->algorithm == ALGORITHM_VARIATION) {
        history_warn_if_unfinished(&iterative->history, &self->volume->scan->plan->warnings);
    }
    return ok;
}

static bool deliver(void *state, const Slab *slab, Error *error) {
    Solving *self = state;
    const Scan *scan = self->volume->scan;
    const Geometry *whole = &scan->info.beam.whole;
    const Range slices = range_narrow(scan->info.beam.slices, slab->rows);
    double radius = 0;
    if (self->volume->spec.masked && whole->has_orbit && !self->mask &&
        !(self->mask = ray_mask(scan->plan->device, whole, &radius, error))) {
        return false;
    }
    Page page;
    Tensor inner;
    const bool ok = open_slices(self, slices, PAGE_READ, &page, &inner, error) &&
                    voxels_finish(&slab->output, &inner, slices,
                                  (VoxelFinish){scan_value_scale(scan), self->mask}, error);
    return page_close(&page, ok, error);
}

static bool settle_delivery(void *state, Pass *pass, Error *error) {
    (void)error;
    Solving *self = state;
    const Scan *scan = self->volume->scan;
    pass->task = (SlabTask){
        self, deliver, page_bytes,
        .output_shape = {3, {scan->info.beam.slices.count, scan->geometry.ny, scan->geometry.nx}}};
    pass->product = self->volume->product;
    return true;
}

static void release(void *state) {
    const Solving *self = state;
    buffer_free(self->mask);
    buffer_free(self->slab.slices);
    buffer_free(self->slab.sinogram);
}

static bool plan_solving(Solving *self, bool (*compute)(void *, const Slab *, Error *),
                         double projections, Error *error) {
    const Geometry *geometry = &self->volume->scan->geometry;
    return plan_add(self->volume->scan->plan,
                    &(Pass){.task = {self, compute, .is_undivided = true},
                            .arithmetic = projections * (double)geometry->nz *
                                          projector_cost(&self->volume->projector, geometry)},
                    error);
}

bool whole_volume_plan(Volume *volume, Iterative *iterative, bool is_dry, Error *error) {
    Plan *plan = volume->scan->plan;
    Solving *self = plan_allocate_state(plan, sizeof *self, release, error);
    if (!self) {
        return false;
    }
    *self = (Solving){volume, .iterative = iterative};
    const bool varies = iterative->algorithm == ALGORITHM_VARIATION;
    const bool searches = varies && isnan(iterative->variation.weight);
    if (is_dry && !searches) {
        return settle_loading(self, &(Pass){0}, error);
    }
    return plan_add_step(plan, allocate_data, self, error) &&
           plan_add(plan, &(Pass){self, settle_loading, .conclude = report_faults}, error) &&
           plan_solving(self, calibrate, varies * USUAL_PROJECTIONS * (searches ? 1 : 0.25),
                        error) &&
           (is_dry || ((!volume->spec.initial.field || plan_start(self, error)) &&
                       plan_solving(self, solve, iterative_usual_projections(iterative), error) &&
                       plan_add(plan, &(Pass){self, .settle = settle_delivery}, error)));
}
