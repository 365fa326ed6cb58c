// What must be done to a scan as a whole before its rows of line integrals can be streamed.

#include "lib/scan/describe.h"
#include "lib/scan/part.h"
#include "lib/scan/passes.h"

#include <inttypes.h>
#include <math.h>

#define MOST_CENTERS 4096
#define PAGANIN_OPERATIONS 200 // for each pixel

// Rows that are prepared by a pass of their own, and kept for later passes.
typedef struct {
    Scan *scan;
    Range starts;
    ScanPart part;
    Intermediate frames;
    Paganin paganin;
} Prepared;

static bool settle_preparing(void *state, Pass *pass, Error *error) {
    (void)error;
    Prepared *self = state;
    self->part = scan_raw_part(self->scan, self->starts);
    scan_part_stream(&self->part, pass);
    self->frames.shape = pass->task.output_shape;
    return true;
}

// Afterwards the scan's line integrals come from the prepared frames.
static Prepared *plan_preparing(Scan *scan, Range starts, Error *error) {
    Prepared *self = plan_allocate(scan->plan, 1, sizeof *self, error);
    if (!self) {
        return NULL;
    }
    *self = (Prepared){scan, .starts = starts};
    if (!plan_add(scan->plan, &(Pass){self, settle_preparing, .intermediate = &self->frames},
                  error)) {
        return NULL;
    }
    const Range given = scan->raw.starts;
    scan->corrected =
        (Sinograms){source_of_intermediate("input", &self->frames),
                    .starts = {(given.start - starts.start) / starts.step, given.step / starts.step,
                               given.count},
                    .preparation = {self->frames.shape.dims[0], self->frames.shape.dims[2],
                                    .binning = NO_BINNING},
                    .is_corrected = true};
    return self;
}

static bool filter_frames(void *state, const Slab *slab, Error *error) {
    const Prepared *self = state;
    const Preparation *raw = &self->scan->raw.preparation;
    Paganin paganin = self->paganin;
    paganin.has_logarithm = raw->correction.minus_log || !preparation_has_transmission(raw);
    return paganin_apply(&paganin, &slab->output, &slab->inputs[0], &slab->monitor, error);
}

static int64_t filter_bytes(void *state, int64_t frames) {
    const Prepared *self = state;
    Shape shape = self->frames.shape;
    shape.dims[0] = frames;
    return paganin_bytes(self->scan->plan->device, &self->paganin, &shape);
}

// The filter needs whole frames, and the steps before it need whole columns of views. So the scan
// is prepared by rows, filtered by frames, and only then reconstructed. No slab sees another's
// edge.
static bool plan_phase_retrieval(Scan *scan, Error *error) {
    const ScanInfo *info = &scan->info;
    const Binning *binning = &scan->raw.preparation.binning;
    Prepared *self = plan_preparing(scan, info->rows.phase_starts, error);
    if (!self) {
        return false;
    }
    const double length = scan_phase_length(info);
    self->paganin = (Paganin){length / (double)binning->columns,
                              .length_y = length / info->row_pitch / (double)binning->rows};
    return plan_add(
        scan->plan,
        &(Pass){.task = {self, filter_frames, filter_bytes, .granule = 2,
                         .output_shape = self->frames.shape},
                .sources = {scan->corrected.frames},
                .intermediate = &self->frames,
                .arithmetic = PAGANIN_OPERATIONS * (double)shape_count(&self->frames.shape)},
        error);
}

static double sweep_reach(const SweepSpec *sweep) {
    return floor(sweep->reach / sweep->step + 1e-6) * sweep->step;
}

// The sweep's source shows its one row once for each centre, with a step of 0.
static bool plan_sweep(Scan *scan, Error *error) {
    const SweepSpec *sweep = &scan->spec.sweep;
    const double span = sweep->has_ends ? sweep->last - sweep->first : 2 * sweep_reach(sweep);
    const int64_t count = (int64_t)floor(span / sweep->step + 1e-6) + 1;
    if (count < 1 || count > MOST_CENTERS) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "range",
                       "A span of %g in steps of %g is not 1 to %d centres.", span, sweep->step,
                       MOST_CENTERS);
    }
    scan->info.sweep_count = count;
    if (!(scan->info.sweep_centers = plan_allocate(scan->plan, count, sizeof(double), error)) ||
        scan->geometry.rays) {
        return scan->info.sweep_centers != NULL;
    }
    if (!scan->corrected.is_corrected && !plan_preparing(scan, scan->raw.starts, error)) {
        return false;
    }
    Sinograms *corrected = &scan->corrected;
    corrected->frames =
        source_narrow(&corrected->frames, 1, (Range){corrected->starts.start, 0, count});
    corrected->starts = range_of(0, count);
    scan->geometry.nz = scan->geometry.height = count;
    return true;
}

static bool stitch_halves(Scan *scan, double *centers, Error *error) {
    Geometry *geometry = &scan->geometry;
    double overlap = INFINITY;
    for (int64_t row = 0; row < geometry->height; row++) {
        overlap =
            fmin(overlap, 2 * fmin(centers[row], (double)(geometry->width - 1) - centers[row]) + 1);
    }
    if (overlap < 0) {
        return FAIL_AT(
            error, ERROR_INVALID_VALUE, "center",
            "The halves of a half acquisition do not meet unless the centre is on the detector.");
    }
    if (!stitch_plan(&scan->stitch, scan->plan->device, geometry, geometry->height, error)) {
        return false;
    }
    scan->info.overlap = round(overlap * (double)scan->spec.binning * 100) / 100;
    geometry->width = scan->stitch.width;
    geometry->view_count = scan->stitch.view_count;
    geometry->angles = scan->stitch.angles;
    for (int64_t row = 0; row < geometry->height; row++) {
        centers[row] = (double)(geometry->width - 1) / 2;
    }
    return check_side(&scan->raw.frames, geometry->width, error);
}

// From the centres in raw pixels to the geometry of the line integrals.
static bool settle_geometry(void *state, Pass *pass, Error *error) {
    (void)pass;
    Scan *scan = state;
    const ScanInfo *info = &scan->info;
    const SweepSpec *sweep = &scan->spec.sweep;
    const double binning = (double)scan->spec.binning;
    for (int64_t i = 0; i < info->sweep_count; i++) {
        const double first = sweep->has_ends ? sweep->first : info->centers[0] - sweep_reach(sweep);
        info->sweep_centers[i] = round((first + (double)i * sweep->step) * 1e6) / 1e6;
    }
    if (scan->geometry.rays) {
        return true;
    }
    double *centers = plan_allocate(scan->plan, scan->geometry.height, sizeof *centers, error);
    for (int64_t row = 0; centers && row < scan->geometry.height; row++) {
        const double raw = (info->sweep_centers ? info->sweep_centers : info->centers)[row];
        centers[row] = (raw - (binning - 1) / 2) / binning;
    }
    scan->geometry.centers = centers;
    return centers && (!info->found->is_half_acquisition || info->beam.has_rays ||
                       stitch_halves(scan, centers, error));
}

bool scan_plan_line_integrals(Scan *scan, Error *error) {
    return (!scan->spec.retrieves_phase || plan_phase_retrieval(scan, error)) &&
           (scan->spec.sweep.step == 0 || plan_sweep(scan, error)) &&
           (!(scan->info.centers || scan->info.sweep_centers) ||
            plan_add_step(scan->plan, settle_geometry, scan, error));
}

bool scan_plan_by_views(Scan *scan, Error *error) {
    const Preparation *preparation = &scan->raw.preparation;
    return scan->corrected.is_corrected ||
           (preparation->stripes.method == STRIPES_NONE && !preparation->alignment.views) ||
           plan_preparing(scan, scan->raw.starts, error);
}

bool scan_report_faults(const Scan *scan, Error *error) {
    const CorrectionFaults *faults = &scan->info.faults;
    const Correction *correction = &scan->raw.preparation.correction;
    const char *const causes[] = {
        "are NaN or infinite",
        correction->flat_places ? "are in pixels whose flat is not above the dark"
                                : "are in lines whose edges are not above the dark",
        correction->has_dark ? "are not above the dark" : "are not above zero",
    };
    const int64_t counts[] = {faults->not_finite, faults->dead, faults->starved};
    if (scan->whole) {
        CorrectionFaults *sum = &scan->whole->info.faults;
        *sum = (CorrectionFaults){sum->seen + faults->seen, sum->not_finite + faults->not_finite,
                                  sum->dead + faults->dead, sum->starved + faults->starved};
    }
    for (size_t i = 0; !scan->whole && i < COUNT_OF(counts); i++) {
        if (counts[i] > 0) {
            PLAN_WARN(scan->plan,
                      "%" PRId64 " of %" PRId64
                      " samples %s. They took the value of good neighbours, where there were any.",
                      counts[i], faults->seen, causes[i]);
        }
    }
    return counts[0] + counts[1] + counts[2] < faults->seen || scan->whole ||
           FAIL_AT(error, ERROR_NO_SIGNAL, "input",
                   "The scan carries no signal: no sample is finite and above the dark. Check the "
                   "dataset, the darks and \"minus_log\".");
}

static bool settle_output(void *state, Pass *pass, Error *error) {
    (void)error;
    Prepared *self = state;
    const Scan *scan = self->scan;
    const Projections *projections = &scan->info.projections;
    self->part = scan_part(self->scan, range_of(0, scan->geometry.height));
    scan_part_stream(&self->part, pass);
    const Shape shape = shape_for_users(pass->task.output_shape, 1, projections->is_planar);
    pass->product = (Product){DTYPE_FLOAT32, shape, "output",
                              .description = describe_line_integrals(scan, &shape)};
    return true;
}

static bool conclude_output(void *state, Pass *pass, Error *error) {
    (void)pass;
    return scan_report_faults(((Prepared *)state)->scan, error);
}

bool scan_plan_output(Scan *scan, Error *error) {
    Prepared *self = plan_allocate(scan->plan, 1, sizeof *self, error);
    return self && (self->scan = scan) &&
           plan_add(scan->plan, &(Pass){self, settle_output, .conclude = conclude_output}, error);
}
