// The passes that calibrate a beam with rays, and what is made of the fit.

#include "lib/scan/survey/survey.h"

#include "lib/center/calibration.h"
#include "lib/scan/part.h"
#include "lib/scan/passes.h"
#include "lib/survey/changing.h"

#include <stdlib.h>
#include <string.h>

#define DEGREE (M_PI / 180)
#define MOST_COLUMNS 512
#define MOST_COLUMNS_LEANING 256
#define MOST_VIEWS_READ 240
#define FEWEST_VIEWS_READ 90
// Rays that are far from the plane of a circle are not conjugate, so only a band of rows is read.
#define BAND_SHARE 0.5 // of the width
#define LOWEST_BAND 128
#define MOST_VALUES (12 * MIB)
#define FEWEST_VIEWS 8
#define FEWEST_COLUMNS 12
#define SIGNIFICANCE 3
#define CLEAR_TURN 1.5  // doubtful errors
#define LEAST_TURN 0.05 // pixels by which a tilt or a lean moves the frame's edge
// The confidence is one half at these standard errors, and at this distinctness.
#define DOUBTFUL_CENTER 0.35 // columns
#define DOUBTFUL_TURN (0.08 * DEGREE)
#define HARMLESS_SHIFT 0.05 // columns by which a tilt moves the axis in the outermost row
#define DOUBTFUL_DISTINCTNESS 0.35
#define REFUSED_CONFIDENCE 0.3

typedef struct Calibrating Calibrating;

// Some views of the band, on their way to the host.
typedef struct {
    Calibrating *whole;
    int index;
    Range views;
    ScanPart part;
} ViewRun;

struct Calibrating {
    const Survey *survey;
    Sinograms probe;
    Range rows; // on the detector
    int64_t bin, bin_rows;
    FrameSample sample;
    ViewRun runs[2];
};

static bool is_leaning(const Scan *scan) {
    return scan->spec.beam.laminography_deg != 0;
}

static Range spread_over(Range views, int64_t most) {
    const int64_t step = divide_up(views.count, most);
    return (Range){views.start, step, divide_up(views.count, step)};
}

// A short scan has conjugate rays only at its ends. Of several turns, the middle ones suffice. A
// time series gives its first volume, or its first turn if a volume is no more than half of one.
static void choose_views(Calibrating *self) {
    const Scan *scan = self->survey->scan;
    const Angles *angles = &scan->info.projections.angles;
    const int64_t period = scan->spec.series.views;
    const bool suffices = period && views_to_turn(angles->radians, angles->count, 1, M_PI) < period;
    const int64_t count = !period ? angles->count
                          : suffices
                              ? period
                              : views_to_turn(angles->radians, angles->count, period, 2 * M_PI);
    double travel = 0;
    for (int64_t i = 1; i < count; i++) {
        travel += fabs(angles->radians[i] - angles->radians[i - 1]);
    }
    const double span = fabs(angles->radians[count - 1] - angles->radians[0]);
    const bool is_in_order = travel < 1.01 * span && span / (double)count < M_PI / 4;
    const double fan = atan((double)scan->raw.preparation.width * self->sample.orbit.spread /
                            (double)self->bin / 2);
    const int64_t end =
        (int64_t)(fmax(span - M_PI + 2 * fan, 0) / fmax(span, 1) * (double)count) + FEWEST_VIEWS;
    const int64_t most = self->sample.views;
    if (is_in_order && !is_leaning(scan) && 2 * end < count && span < 1.9 * M_PI) {
        self->runs[0].views = spread_over(range_of(0, end), most / 2);
        self->runs[1].views = self->runs[0].views;
        self->runs[1].views.start = count - 1 - range_last(self->runs[0].views);
        return;
    }
    const int64_t kept = is_in_order ? min64((int64_t)ceil(2 * M_PI / span * (double)count *
                                                           (self->sample.orbit.rise != 0 ? 2 : 1)),
                                             count)
                                     : count;
    self->runs[0].views = spread_over(range_of((count - kept) / 2, kept), most);
}

static bool settle_run(void *state, Pass *pass, Error *error) {
    (void)error;
    ViewRun *run = state;
    const Calibrating *self = run->whole;
    Sinograms binned = self->probe;
    binned.preparation = (Preparation){run->views.count, self->probe.preparation.width,
                                       self->probe.preparation.correction,
                                       .binning = {self->bin_rows, self->bin, 0}};
    binned.frames = source_narrow(&self->probe.frames, 0, run->views);
    run->part = scan_part_of(&binned, (Range){0, self->bin_rows, self->sample.rows});
    run->part.views = run->views;
    scan_part_stream(&run->part, pass);
    pass->host = sample_frame(&self->sample, run->index ? self->runs[0].views.count : 0);
    return true;
}

static bool adopt_correction(void *state, Pass *pass, Error *error) {
    (void)pass, (void)error;
    Calibrating *self = state;
    self->probe.preparation.correction = self->survey->scan->raw.preparation.correction;
    return true;
}

// Corrects a frame as the reconstruction will, and moves it to its place among those that are kept.
static void correct_frame(const Calibrating *self, int64_t view, int64_t from, float *spare,
                          float *to) {
    const ScanInfo *info = &self->survey->scan->info;
    const FrameSample *sample = &self->sample;
    const double down = info->shifts ? info->shifts[2 * view] / (double)self->bin_rows : 0;
    const double right = info->shifts ? info->shifts[2 * view + 1] / (double)self->bin : 0;
    const float *frame = sample_frame(sample, from);
    for (int64_t i = 0; info->shifts && i < sample->rows * sample->width; i++) {
        const int64_t row = i / sample->width;
        spare[i] =
            (float)sample_at(sample, from, (double)row + down, (double)(i % sample->width) + right);
    }
    for (int64_t i = 0; i < sample->rows * sample->width; i++) {
        to[i] = (info->shifts ? spare : frame)[i] - (float)info->found->air[view];
    }
}

static bool gather_views(Calibrating *self, Error *error) {
    const Scan *scan = self->survey->scan;
    FrameSample *sample = &self->sample;
    double *angles = plan_allocate(scan->plan, sample->views, sizeof *angles, error);
    float *spare = plan_allocate(scan->plan, sample->rows * sample->width, sizeof *spare, error);
    int64_t kept = 0;
    for (int64_t from = 0;
         angles && spare && from < self->runs[0].views.count + self->runs[1].views.count; from++) {
        const Range *run = &self->runs[from >= self->runs[0].views.count].views;
        const int64_t view = run->start + from % self->runs[0].views.count * run->step;
        if (!scan->info.found->is_skipped[view]) {
            angles[kept] = scan->info.projections.angles.radians[view];
            correct_frame(self, view, from, spare, sample_frame(sample, kept++));
        }
    }
    sample->views = kept;
    sample->angles = angles;
    return angles && spare;
}

// The standard error that leaves a confidence of one half. A few rows of a sample that is even
// along the axis cannot show the tilt, which then does no harm either.
static double doubtful_error(const Calibrating *self, int which) {
    const double rows = (double)self->survey->scan->info.rows.all;
    return which == POSE_CENTER ? DOUBTFUL_CENTER / (double)self->bin
           : which == POSE_TILT ? fmax(DOUBTFUL_TURN, 2 * HARMLESS_SHIFT / rows)
                                : DOUBTFUL_TURN;
}

// In degrees, or 0 if it is not significant. Where the fit is trusted, taking a turn for 0 must not
// add more to the error than that trust allows.
static double significant_turn(const Calibrating *self, const BeamFit *fit, int which) {
    const Scan *scan = self->survey->scan;
    const double lever = (double)max64(scan->raw.preparation.width, scan->info.rows.all) / 2;
    const double turn = fit->pose.values[which];
    const double clear = CLEAR_TURN * doubtful_error(self, which);
    const double least =
        fmin(SIGNIFICANCE * fit->errors[which], fit->errors[which] < clear ? clear : INFINITY);
    return fabs(turn) > least && fabs(turn) * lever > LEAST_TURN ? round(turn / DEGREE * 1e3) / 1e3
                                                                 : 0;
}

// How uncertain a number is, where 1 leaves a confidence of one half.
static double doubt_of(const Calibrating *self, const BeamFit *fit, int which) {
    const bool is_sought = which == POSE_TILT
                               ? fit->wants_tilt && isnan(self->survey->scan->spec.tilt_deg)
                               : which == POSE_CENTER || fit->wants_lean;
    return is_sought ? fit->errors[which] / doubtful_error(self, which) : 0;
}

static double confidence_of(const Calibrating *self, const BeamFit *fit) {
    double doubt = 0;
    for (int which = 0; which < POSE_COUNT; which++) {
        doubt = fmax(doubt, doubt_of(self, fit, which));
    }
    const double unique = fmin(fit->distinctness / DOUBTFUL_DISTINCTNESS / 2, 1);
    return fit->is_contradicted ? 0 : round(100 * fmin(1 / (1 + doubt * doubt), unique)) / 100;
}

// The fit started from the direction that the user gave, or else from 1.
static bool judge_direction(const Scan *scan, const BeamFit *fit, double confidence, Error *error) {
    const ScanSpec *spec = &scan->spec;
    const bool is_given = abs(spec->beam.direction) == 1;
    const bool is_asked = spec->beam.direction == DIRECTION_AUTO ||
                          spec->center.kind == CENTER_AUTO || scan->info.beam.is_stated;
    const bool is_reversed = fit->pose.direction != scan->info.found->direction;
    if (is_given && confidence >= DOUBTFUL_CONFIDENCE && is_reversed) {
        PLAN_WARN(scan->plan,
                  "The views match better with a \"direction\" of %d. Yours was used, and may "
                  "blur the slices towards their edge.",
                  -spec->beam.direction);
    }
    if (is_given || !is_reversed || (!is_asked && confidence < DOUBTFUL_CONFIDENCE)) {
        return true;
    }
    scan->info.found->direction = is_asked ? -1 : 1;
    return is_asked || DOUBT(scan, error, "direction",
                             "The views turn the other way than their angles do. Set \"direction\" "
                             "to -1 or \"auto\", or to 1 to go on as it is.");
}

static bool judge_tilt(const Calibrating *self, const BeamFit *fit, bool refuses, Error *error) {
    const ShortText message = short_text(
        "The data do not fix the tilt of the axis; the best guess is %.2f degrees. Check "
        "it on an outer slice, and give it as \"tilt_deg\".",
        fit->pose.values[POSE_TILT] / DEGREE);
    if (!refuses) {
        PLAN_WARN(self->survey->scan->plan, "%s", message.text);
    }
    return !refuses || FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "tilt_deg", "%s", message.text);
}

static bool judge_confidence(const Calibrating *self, const BeamFit *fit, double center,
                             double confidence, Error *error) {
    const Scan *scan = self->survey->scan;
    const ScanSpec *spec = &scan->spec;
    const bool searches = spec->center.kind == CENTER_AUTO;
    const bool refuses = spec->is_checked && !spec->only_warns && confidence < REFUSED_CONFIDENCE &&
                         overview_has_features(&self->survey->overview);
    const char *field = fit->is_contradicted ? "angles" : "center";
    ShortText cause;
    if (fit->is_contradicted && (searches || (spec->is_checked && !spec->views &&
                                              scan->info.projections.angles.source != FROM_USER))) {
        cause = short_text("Rays that should be opposite do not match about any centre. Check "
                           "\"angles\", \"cone\", \"transpose\" and \"laminography_deg\".");
    } else if (doubt_of(self, fit, POSE_TILT) > fmax(doubt_of(self, fit, POSE_CENTER), 1)) {
        return judge_tilt(self, fit, refuses, error);
    } else if (confidence < DOUBTFUL_CONFIDENCE && fit->wants_lean) {
        field = "laminography_deg";
        cause = short_text("The data do not fix the lean of the axis; the best guess is %.1f "
                           "degrees. Give it as \"laminography_deg\".",
                           fit->pose.values[POSE_LEAN] / DEGREE);
    } else if (confidence < DOUBTFUL_CONFIDENCE && searches) {
        cause = short_text("The data do not fix the centre: opposite rays match poorly or vaguely, "
                           "or the scan has none.");
    } else {
        return true;
    }
    char message[600] = "";
    text_append(message, sizeof message,
                "%s The best centre is %.2f (confidence %.2f). Check it with center_sweep, and "
                "give it as \"center\"%s.",
                cause.text, center, confidence,
                fit->is_contradicted ? " with \"views\": \":\"" : "");
    if (!refuses) {
        PLAN_WARN(scan->plan, "%s", message);
    }
    return !refuses || FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, field, "%s", message);
}

static bool conclude(void *state, Pass *pass, Error *error) {
    (void)pass;
    Calibrating *self = state;
    const Scan *scan = self->survey->scan;
    const ScanSpec *spec = &scan->spec;
    Findings *found = scan->info.found;
    BeamFit fit = {
        {{0, found->tilt_deg * DEGREE, found->laminography_deg * DEGREE}, found->direction},
        (isnan(spec->tilt_deg) || (spec->center.kind != CENTER_AUTO && !spec->beam.has_tilt)) &&
            self->sample.rows > 2,
        isnan(spec->beam.laminography_deg),
        .wants_direction = scan->info.beam.finds_direction ||
                           (spec->is_checked && is_cone(scan->info.beam.setup.cone)),
        .errors = {INFINITY, INFINITY, INFINITY}};
    fit.pose.values[POSE_CENTER] = (double)(self->sample.width - 1) / 2;
    if (!gather_views(self, error) ||
        (self->sample.views >= FEWEST_VIEWS && self->sample.width >= FEWEST_COLUMNS &&
         !beam_calibrate(&self->sample, &fit, error))) {
        return false;
    }
    const double confidence = confidence_of(self, &fit);
    const double center =
        round(((fit.pose.values[POSE_CENTER] + 0.5) * (double)self->bin - 0.5) * 100) / 100;
    if (spec->center.kind == CENTER_AUTO) {
        found->center = center;
        found->confidence = confidence;
    }
    found->laminography_deg =
        fit.wants_lean ? significant_turn(self, &fit, POSE_LEAN) : found->laminography_deg;
    if (spec->shifts.is_auto) { // That search settles the tilt and the centre.
        return judge_direction(scan, &fit, confidence, error);
    }
    found->tilt_deg =
        isnan(spec->tilt_deg) ? significant_turn(self, &fit, POSE_TILT) : found->tilt_deg;
    if (isnan(spec->tilt_deg) && found->tilt_deg != 0) {
        PLAN_WARN(scan->plan, "The axis is tilted by %.3g degrees%s", found->tilt_deg,
                  spec->keeps_to_rows
                      ? "."
                      : ", and that was corrected. Set \"tilt_deg\" to 0 to take it as upright.");
    }
    return judge_confidence(self, &fit, center, confidence, error) &&
           judge_direction(scan, &fit, confidence, error);
}

static void release(void *state) {
    buffer_free(((Calibrating *)state)->probe.preparation.correction.flat_places);
}

static void lay_out_sample(Calibrating *self) {
    const Scan *scan = self->survey->scan;
    const ScanInfo *info = &scan->info;
    const int64_t width = scan->raw.preparation.width;
    BeamSetup setup = scan_beam_setup(scan);
    const bool is_banded = !is_leaning(scan) && setup.cone.rise_mm == 0;
    const int64_t band = min64(
        is_banded ? max64((int64_t)(BAND_SHARE * (double)width / info->row_pitch), LOWEST_BAND)
                  : INT64_MAX,
        info->rows.all);
    self->rows = range_of(
        clamp64(llround(setup.center_row - (double)(band - 1) / 2), 0, info->rows.all - band),
        band);
    self->bin = divide_up(is_banded ? width : max64(width, band),
                          is_leaning(scan) ? MOST_COLUMNS_LEANING : MOST_COLUMNS);
    self->bin_rows = min64(self->bin, band);
    setup.center_row -= (double)self->rows.start;
    setup.voxel_um = 0;
    setup.bin_columns = self->bin;
    setup.bin_rows = self->bin_rows;
    FrameSample *sample = &self->sample;
    *sample = (FrameSample){.rows = band / self->bin_rows,
                            .width = max64(width / self->bin, 1),
                            .orbit = beam_orbit(&setup, &(double){0}, 1)};
    sample->views = clamp64(MOST_VALUES / (1 + is_leaning(scan)) / (sample->rows * sample->width),
                            FEWEST_VIEWS_READ, MOST_VIEWS_READ);
}

bool survey_plan_calibration(const Survey *survey, Error *error) {
    Scan *scan = survey->scan;
    Plan *plan = scan->plan;
    Calibrating *self = plan_allocate_state(plan, sizeof *self, release, error);
    if (!self) {
        return false;
    }
    self->survey = survey;
    lay_out_sample(self);
    choose_views(self);
    FrameSample *sample = &self->sample;
    sample->views = self->runs[0].views.count + self->runs[1].views.count;
    bool ok = (sample->values = plan_allocate(plan, sample->views * sample->rows * sample->width,
                                              sizeof(float), error)) &&
              plan_add_step(plan, adopt_correction, self, error) &&
              survey_plan_probe(scan, self->rows, range_of(0, scan->raw.preparation.width),
                                &self->probe, error);
    for (int i = 0; ok && i < 2 && self->runs[i].views.count > 0; i++) {
        self->runs[i].whole = self;
        self->runs[i].index = i;
        ok = plan_add(plan, &(Pass){&self->runs[i], .settle = settle_run}, error);
    }
    return ok && plan_add_step(plan, conclude, self, error);
}
