#include "lib/scan/survey/band.h"

#include "lib/scan/passes.h"
#include "lib/scan/survey/survey.h"

#define FEWEST_ROWS 24
#define FEWEST_COLUMNS 16
#define FEWEST_VIEWS 12
#define BUDGET_SHARE 0.5
#define GLIMPSED_VIEWS 4

static void release(void *state) {
    const ScanBand *self = state;
    buffer_free(self->probe.preparation.correction.flat_places);
    buffer_free(self->probe.preparation.alignment.views);
}

// The most binned rows that fit.
static int64_t rows_at(const Scan *scan, BandSize size, int64_t bin) {
    const int64_t width = scan->raw.preparation.width / bin;
    const int64_t values = scan->info.views.count * width;
    const double bytes = (double)(size.copies * (values + 2 * width * width)) * sizeof(float);
    return min64(size.most_values / values,
                 (int64_t)(BUDGET_SHARE * (double)scan->plan->device->budget.limit / bytes));
}

// A helix and laminography need all rows.
static void choose_size(ScanBand *self, BandSize size, const BeamSetup *setup) {
    const Scan *scan = self->scan;
    const int64_t all = scan->info.rows.all;
    const int64_t width = scan->raw.preparation.width;
    const bool needs_all = setup->laminography_deg != 0 || setup->cone.rise_mm != 0;
    int64_t bin = divide_up(width, size.most_columns);
    while (width / (bin + 1) >= FEWEST_COLUMNS &&
           rows_at(scan, size, bin) < min64(needs_all ? all : FEWEST_ROWS, divide_up(all, bin))) {
        bin++;
    }
    self->bin = bin;
    self->bin_rows =
        clamp64(llround((double)bin / scan->info.row_pitch), 1, max64(all / FEWEST_ROWS, 1));
    const int64_t rows = needs_all ? all / self->bin_rows
                                   : clamp64(rows_at(scan, size, bin), 1, all / self->bin_rows);
    self->starts = (Range){0, self->bin_rows, rows};
}

static bool settle_glimpse(void *state, Pass *pass, Error *error) {
    (void)error;
    ScanBand *self = state;
    const FrameSample *frames = &self->band.frames;
    const int64_t first = self->views[0];
    const Range views = {first, (self->views[frames->views - 1] - first) / GLIMPSED_VIEWS,
                         GLIMPSED_VIEWS};
    Sinograms plain = self->probe;
    plain.frames = source_narrow(&plain.frames, 0, views);
    plain.preparation =
        (Preparation){views.count, plain.preparation.width, plain.preparation.correction,
                      .binning = plain.preparation.binning};
    self->part = scan_part_of(
        &plain, (Range){0, self->bin_rows, self->scan->info.rows.all / self->bin_rows});
    self->part.views = views;
    scan_part_stream(&self->part, pass);
    pass->host = self->glimpse;
    return true;
}

// How much the sample changes from row to row. The products are of different pixels, so noise adds
// nothing.
static double change_at(const ScanBand *self, int64_t rows, int64_t row) {
    const int64_t width = self->band.frames.width;
    double sum = 0;
    for (int64_t view = 0; row > 0 && row + 1 < rows && view < GLIMPSED_VIEWS; view++) {
        const float *at = self->glimpse + (view * rows + row) * width;
        for (const float *end = at + width - 2; at < end; at++) {
            sum += ((double)at[width] - at[-width]) * ((double)at[width + 2] - at[2 - width]);
        }
    }
    return sqrt(fmax(sum, 0));
}

// The band goes where the sample changes most, and otherwise near the middle.
static bool place_band(void *state, Pass *pass, Error *error) {
    (void)pass;
    ScanBand *self = state;
    const int64_t rows = self->scan->info.rows.all / self->bin_rows;
    const int64_t count = self->starts.count;
    double *sums = plan_allocate(self->scan->plan, rows + 1, sizeof *sums, error);
    for (int64_t row = 0; sums && row < rows; row++) {
        sums[row + 1] = sums[row] + change_at(self, rows, row);
    }
    int64_t best = (rows - count) / 2;
    double most = 0;
    for (int64_t first = 0; sums && first + count <= rows; first++) {
        const double aside = (double)(2 * first + count - rows) / (double)rows;
        const double score = (sums[first + count] - sums[first]) * (1 - aside * aside / 2);
        best = score > most ? first : best;
        most = fmax(most, score);
    }
    // Far from its middle row, a cone's slices are not even enough for an aligned band's fit.
    const Orbit *orbit = &self->band.frames.orbit;
    if (self->is_aligned && orbit->spread != 0) {
        best = clamp64(llround(orbit->center_row - (double)(count - 1) / 2), 0, rows - count);
    }
    self->starts.start = best * self->bin_rows;
    self->band.frames.orbit.center_row -= (double)best;
    return sums != NULL;
}

static bool adopt_correction(void *state, Pass *pass, Error *error) {
    (void)pass, (void)error;
    ScanBand *self = state;
    self->probe.preparation.correction = self->scan->raw.preparation.correction;
    self->probe.preparation.correction.flat_places = NULL;
    return true;
}

static bool settle_reading(void *state, Pass *pass, Error *error) {
    (void)error;
    ScanBand *self = state;
    self->part = scan_part_of(&self->probe, self->starts);
    scan_part_stream(&self->part, pass);
    pass->host = self->band.frames.values;
    return true;
}

static bool conclude_reading(void *state, Pass *pass, Error *error) {
    (void)pass, (void)error;
    ScanBand *self = state;
    const FrameSample *frames = &self->band.frames;
    const int64_t count = frames->views * frames->rows * frames->width;
    float largest = 0;
    for (int64_t i = 0; i < count; i++) {
        largest = fabsf(frames->values[i]) > largest ? fabsf(frames->values[i]) : largest;
    }
    self->unit = largest > 0 ? largest : 1;
    for (int64_t i = 0; i < count; i++) {
        frames->values[i] /= (float)self->unit;
    }
    return true;
}

static bool plan_preparation(ScanBand *self, Error *error) {
    const Scan *scan = self->scan;
    Preparation *preparation = &self->probe.preparation;
    const Orbit *orbit = &self->band.frames.orbit;
    const Stripes *stripes = &scan->spec.stripes;
    preparation->binning = (Binning){self->bin_rows, self->bin, scan->spec.zingers};
    preparation->stripes =
        (Stripes){stripes->method == STRIPES_STRONG ? STRIPES_ALL : stripes->method,
                  .window = max64(stripes->window * scan->spec.binning / self->bin, 3)};
    preparation->hardening = scan->spec.hardening;
    preparation->alignment = (Alignment){.tilt = self->is_aligned ? orbit->tilt : 0,
                                         orbit->row_pitch,
                                         orbit->center,
                                         (orbit->center_row + 0.5) * (double)self->bin_rows - 0.5};
    return alignment_plan(&preparation->alignment, scan->plan->device, scan->info.views.count,
                          self->band.frames.width, scan->info.found->is_skipped,
                          self->is_aligned ? scan->info.shifts : NULL,
                          (double[]){1 / (double)self->bin_rows, 1 / (double)self->bin}, error);
}

static bool check_scan(const Scan *scan, const char *field, Error *error) {
    const ScanSpec *spec = &scan->spec;
    const char *cause =
        spec->has_matrix ? "needs angles and an axis, which a matrix or \"vectors\" do not have"
        : is_time_series(&spec->series)    ? "needs a sample that stays as it is. Find it for one "
                                             "volume, with \"views\""
        : spec->center.kind == CENTER_LIST ? "takes one centre, and not one for each row"
        : scan->geometry.view_count < FEWEST_VIEWS || scan->raw.preparation.width < FEWEST_COLUMNS
            ? "needs at least 12 views of 16 columns"
            : NULL;
    return !cause ||
           FAIL_AT(error, ERROR_INVALID_VALUE, field, "\"auto\" for \"%s\" %s.", field, cause);
}

static bool lay_out(ScanBand *self, BeamSetup setup, Error *error) {
    const Scan *scan = self->scan;
    const ScanInfo *info = &scan->info;
    const int64_t width = scan->raw.preparation.width;
    double *angles = plan_allocate(scan->plan, info->views.count, sizeof *angles, error);
    self->views = plan_allocate(scan->plan, info->views.count, sizeof *self->views, error);
    int64_t kept = 0;
    for (int64_t view = 0; angles && self->views && view < info->views.count; view++) {
        self->views[kept] = view;
        angles[kept] =
            (info->beam.has_rays ? setup.direction : 1) * info->projections.angles.radians[view];
        kept += !info->found->is_skipped[view];
    }
    const int64_t depth = scan->spec.beam.depth * scan->spec.binning;
    const double voxel =
        setup.voxel_um > 0 ? setup.voxel_um / info->pixel_um / (double)scan->spec.binning : 1;
    setup.voxel_um = 0;
    setup.bin_columns = self->bin;
    setup.bin_rows = self->bin_rows;
    FrameSample frames = {NULL,
                          kept,
                          self->starts.count,
                          width / self->bin,
                          angles,
                          beam_orbit(&setup, angles, kept)};
    frames.values =
        plan_allocate(scan->plan, kept * frames.rows * frames.width, sizeof(float), error);
    self->band =
        (Band){frames, info->beam.has_rays,
               info->found->extent.crosses[setup.center < (double)(width - 1) / 2],
               .depth = (depth ? (double)depth * voxel : (double)info->rows.all) / (double)width};
    return kept > 0 && frames.values;
}

ScanBand *scan_plan_band(Scan *scan, BandSize size, const char *field, Error *error) {
    Plan *plan = scan->plan;
    ScanBand *self = check_scan(scan, field, error)
                         ? plan_allocate_state(plan, sizeof *self, release, error)
                         : NULL;
    if (!self) {
        return NULL;
    }
    *self = (ScanBand){scan, .is_aligned = size.is_aligned};
    const BeamSetup setup = scan_beam_setup(scan);
    const int64_t all = scan->info.rows.all;
    choose_size(self, size, &setup);
    return lay_out(self, setup, error) &&
                   (self->glimpse =
                        plan_allocate(plan, GLIMPSED_VIEWS * all,
                                      self->band.frames.width * (int64_t)sizeof(float), error)) &&
                   plan_add_step(plan, adopt_correction, self, error) &&
                   survey_plan_probe(scan, range_of(0, all),
                                     range_of(0, scan->raw.preparation.width), &self->probe,
                                     error) &&
                   plan_preparation(self, error) &&
                   plan_add(plan, &(Pass){self, settle_glimpse, .conclude = place_band}, error) &&
                   plan_add(plan, &(Pass){self, settle_reading, .conclude = conclude_reading},
                            error)
               ? self
               : NULL;
}

double scan_band_cost(const ScanBand *band, double projections) {
    const FrameSample *frames = &band->band.frames;
    const double values = (double)(frames->views * frames->rows * frames->width);
    return projections * values * (band->band.has_rays ? 8 * (double)frames->width : 200);
}
