#include "lib/recon/time_series.h"

#include "lib/base/sorting.h"
#include "lib/scan/passes.h"
#include "lib/survey/changing.h"

#include <inttypes.h>

#define DEGREE (M_PI / 180)
#define WIDEST_GAP (12 * DEGREE)
#define WIDEST_GAP_FOR_SOLVERS (90 * DEGREE)

typedef struct {
    Scan *scan;
    VolumeSpec spec;
    VolumeMaker maker;
    int64_t count;
    Volume *summary;
    Volume *latest; // It belongs to the plan of its part.
} TimeSeries;

static Range views_of(const TimeSeries *self, int64_t index) {
    const SeriesSpec *series = &self->scan->spec.series;
    return range_of(index * series->step, series->views);
}

static void warn_of_leftovers(const TimeSeries *self) {
    const Range all = self->scan->info.views;
    const int64_t first =
        max64(range_last(views_of(self, self->count - 1)) + 1, views_of(self, self->count).start);
    if (first < all.count) {
        PLAN_WARN(self->scan->plan,
                  "The last %" PRId64 " views fill no volume, and were left out: %" PRId64
                  " to %" PRId64 " (from 0).",
                  all.count - first, all.start + first * all.step, range_last(all));
    }
}

// The views of the first half turn, or of the first full one.
static int64_t views_in(const Scan *scan, double radians) {
    const Angles *angles = &scan->info.projections.angles;
    return views_to_turn(angles->radians, angles->count, 1, radians);
}

static bool check_halves_join(const Scan *window, int64_t index, Error *error) {
    const Angles *angles = &window->info.projections.angles;
    bool is_full = false;
    return !window->info.found->is_half_acquisition ||
           (is_full_turn(angles->radians, angles->count, &is_full, error) &&
            (is_full ||
             FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "views_per_volume",
                     "The scan is a half acquisition, and volume %" PRId64 " (from 0) is no full "
                     "turn. Give \"views_per_volume\": %" PRId64
                     ", or set \"half_acquisition\" to false.",
                     index, views_in(window->whole, 2 * M_PI))));
}

// The angle that the window's views lack, or 0 if the method can do without it.
static bool find_lack(const Scan *window, bool has_skips, double *lack, Error *error) {
    const Geometry *geometry = &window->geometry;
    const double allowed =
        window->spec.is_for_solver && !has_skips ? WIDEST_GAP_FOR_SOLVERS : WIDEST_GAP;
    const bool ok = geometry->rays
                        ? scan_missing_angle(window, lack, error)
                        : widest_gap(geometry->angles, geometry->view_count, M_PI, lack, error);
    // A few views that are evenly spread have wide gaps, and lack nothing.
    const double sparse =
        geometry->rays ? 0 : fmin(6 * M_PI / (double)geometry->view_count, M_PI / 2);
    *lack = ok && *lack > fmax(allowed, sparse) + 1e-9 ? *lack : 0;
    return ok;
}

// A user who has picked the views knows what they cover.
static bool check_coverage(const Scan *window, int64_t index, Error *error) {
    const Range views = window->info.views;
    const bool has_skips = window->geometry.view_count < views.count;
    double lack = 0;
    if (window->spec.views) {
        return true;
    }
    const bool ok = find_lack(window, has_skips, &lack, error);
    if (lack == 0) {
        return ok;
    }
    ShortText advice = {""};
    if (has_skips) {
        text_append(
            advice.text, sizeof advice.text,
            "Some are dark, blocked or skipped. If that is the sample, set \"skip_views\" to [].");
    } else {
        text_append(advice.text, sizeof advice.text,
                    "Check \"angles\", or give \"views_per_volume\": %" PRId64 " for %s turn.",
                    views_in(window->whole, window->geometry.rays ? 2 * M_PI : M_PI),
                    window->geometry.rays ? "a full" : "half a");
    }
    return FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, has_skips ? "views" : "views_per_volume",
                   "Volume %" PRId64 " (from 0) has the views %" PRId64 " to %" PRId64
                   ", which lack %.0f degrees. %s To reconstruct from what there is, give "
                   "\"views\": \":\".",
                   index, views.start, range_last(views), lack / DEGREE, advice.text);
}

static void discard(Plan *plan) {
    plan_release(plan);
    warnings_clear(&plan->warnings);
}

// No volume is made before all are known to be possible.
static bool check_windows(void *state, Pass *pass, Error *error) {
    const TimeSeries *self = state;
    bool ok = true;
    for (int64_t index = 0; ok && index < self->count; index++) {
        Plan aside = {.device = self->scan->plan->device};
        const Scan *window = scan_open_window(&aside, self->scan, views_of(self, index), error);
        ok = window && check_halves_join(window, index, error) &&
             check_coverage(window, index, error) && monitor_step(&pass->monitor, 0, error);
        discard(&aside);
    }
    return ok;
}

static bool plan_window(TimeSeries *self, int64_t index, bool is_trial, Plan *plan, Error *error) {
    Scan *window = scan_open_window(plan, self->scan, views_of(self, index), error);
    return window && (self->latest = plan_allocate(plan, 1, sizeof(Volume), error)) &&
           (!window->geometry.has_orbit ||
            plan_add_step(plan, scan_check_coverage, window, error)) &&
           scan_plan_line_integrals(window, error) &&
           volume_open(self->latest, window, &self->spec, error) &&
           self->maker.plan(self->maker.state, self->latest, is_trial, error);
}

// Even a sinogram's series has an axis of slices, so that time is not taken for height.
static bool summarize_latest(void *state, Pass *pass, Error *error) {
    (void)pass, (void)error;
    TimeSeries *self = state;
    const Geometry geometry = volume_geometry(self->latest);
    Volume *summary = self->summary;
    *summary = *self->latest;
    summary->scan = self->scan;
    summary->spec.size = (Shape){2, {geometry.ny, geometry.nx}};
    Shape *shape = &summary->product.shape;
    *shape = shape->ndim == 2 ? shape_stacked(shape, 1) : *shape;
    *shape = shape_stacked(shape, self->count);
    self->scan->info.overlap = self->latest->scan->info.overlap;
    return true;
}

static bool plan_trial(void *state, int64_t index, Plan *plan, Error *error) {
    TimeSeries *self = state;
    const int64_t typical = self->scan->info.found->first_typical;
    index = min64(divide_up(typical, self->scan->spec.series.step), self->count - 1);
    return plan_window(self, index, true, plan, error) &&
           plan_add_step(plan, summarize_latest, self, error);
}

static bool plan_part(void *state, int64_t index, Plan *plan, Error *error) {
    return plan_window(state, index, false, plan, error);
}

// Plans the first volume without running it, to check its memory and to learn its cost.
static bool estimate(TimeSeries *self, bool is_trial, double *cost, Error *error) {
    Plan aside = {.device = self->scan->plan->device};
    bool ok = plan_window(self, 0, is_trial, &aside, error);
    if (ok && is_trial) {
        passes_skip_for_dry_run(aside.passes);
    }
    *cost = 0;
    for (const Pass *pass = aside.passes; ok && pass; pass = pass->next) {
        *cost += pass_cost(pass);
        ok = pass_check_memory(pass, aside.device, error);
    }
    if (ok && !is_trial) {
        summarize_latest(self, NULL, error);
    }
    discard(&aside);
    return ok;
}

static bool settle_volumes(void *state, Pass *pass, Error *error) {
    const TimeSeries *self = state;
    pass->product = self->summary->product;
    pass->task.output_shape = pass->product.shape;
    return shape_check(&pass->product.shape, error);
}

static bool conclude_volumes(void *state, Pass *pass, Error *error) {
    (void)pass;
    const Scan *scan = ((const TimeSeries *)state)->scan;
    return scan->info.faults.seen == 0 || scan_report_faults(scan, error);
}

// A solver's trial may have counted the faults of its volume.
static bool conclude_trial(void *state, Pass *pass, Error *error) {
    (void)pass, (void)error;
    ((TimeSeries *)state)->scan->info.faults = (CorrectionFaults){0};
    return true;
}

bool time_series_plan(Scan *scan, const VolumeSpec *spec, VolumeMaker maker, Volume *summary,
                      Error *error) {
    Plan *plan = scan->plan;
    const SeriesSpec *series = &scan->spec.series;
    TimeSeries *self = plan_allocate(plan, 1, sizeof *self, error);
    if (!self) {
        return false;
    }
    *self = (TimeSeries){scan, *spec, maker,
                         (scan->info.views.count - series->views) / series->step + 1,
                         .summary = summary};
    warn_of_leftovers(self);
    // The trial names the mean flats, so that a dry run keeps them for it.
    Pass trial = {self, .parts = {1, plan_trial}, .conclude = conclude_trial,
                  .sources = {scan->raw.fields}};
    Pass volumes = {self, settle_volumes, .parts = {self->count, plan_part},
                    .conclude = conclude_volumes, .sources = {scan->raw.frames, scan->raw.fields}};
    if (!estimate(self, true, &trial.arithmetic, error) ||
        !estimate(self, false, &volumes.arithmetic, error)) {
        return false;
    }
    volumes.arithmetic *= (double)self->count;
    return plan_add_step(plan, check_windows, self, error) && plan_add(plan, &trial, error) &&
           plan_add(plan, &volumes, error);
}
