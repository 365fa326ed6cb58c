// The passes of the survey. They read every view of a few rows, which have their own mean flats, so
// that the findings do not depend on which slices a job makes.

#include "lib/scan/passes.h"
#include "lib/base/digest.h"
#include "lib/center/telling_rows.h"
#include "lib/scan/part.h"
#include "lib/scan/survey/survey.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CANDIDATE_ROWS 64
#define PATCH_ROWS 16
#define FEWEST_PAIR_ROWS 16
#define MOST_OVERVIEW_VALUES (8 * MIB)
#define FEWEST_BINS 64

typedef struct {
    Survey survey;
    Range candidates; // on the detector
    Sinograms probe, patch;
    Range rows; // among the candidates
    int seam_views_read;
    Range pair_views;
    uint64_t key;         // for keeping the findings, or 0
    int earlier_warnings; // The plan had so many before the survey.
} Surveying;

// Some views and rows on their way to the host.
typedef struct {
    const Sinograms *from;
    Range views, *rows;
    int64_t bin;
    float *values;
    ScanPart part;
    Surveying *surveying; // This is set for a part of the seams.
    int64_t wanted_rows;  // These two are for choosing the rows.
    bool neighbours;
    const Range *later_views; // If this is set, an earlier pass chooses the views.
} Sample;

// The seams' next views, as far as they are neighbours.
static void take_seam_views(Sample *sample, Pass *pass) {
    Surveying *self = sample->surveying;
    const Survey *survey = &self->survey;
    const int64_t *wanted = survey->seams.views + self->seam_views_read;
    const int64_t left = seams_view_count(&survey->seams) - self->seam_views_read;
    pass->is_skipped = survey->seams.count > 0 && left == 0;
    if (left == 0) {
        return;
    }
    Range run = range_of(survey->views[wanted[0]], 1);
    run.step = left > 1 && survey->views[wanted[1]] == run.start - 1 ? -1 : 1;
    while (run.count < left &&
           survey->views[wanted[run.count]] == run.start + run.count * run.step) {
        run.count++;
    }
    sample->views = run;
    sample->values = survey->profiles +
                     self->seam_views_read * self->rows.count * sample->from->preparation.width;
    self->seam_views_read += (int)run.count;
}

static bool settle_sample(void *state, Pass *pass, Error *error) {
    (void)error;
    Sample *sample = state;
    if (sample->surveying) {
        take_seam_views(sample, pass);
    }
    sample->views = sample->later_views ? *sample->later_views : sample->views;
    sample->part = scan_sample_part(sample->from, sample->views, *sample->rows, sample->bin);
    scan_part_stream(&sample->part, pass);
    pass->host = sample->values;
    return true;
}

static bool choose_rows(void *state, Pass *pass, Error *error) {
    (void)pass, (void)error;
    const Sample *view = state;
    *view->rows = telling_rows(view->values, view->rows->count, view->part.preparation.width,
                               view->wanted_rows, view->neighbours);
    return true;
}

static bool add_sample(Plan *plan, const Sample *sample, PassStep conclude, Error *error) {
    Sample *state = sample->values ? plan_allocate(plan, 1, sizeof *state, error) : NULL;
    if (state) {
        *state = *sample;
    }
    return state && plan_add(plan, &(Pass){state, settle_sample, .conclude = conclude}, error);
}

bool plan_telling_rows(Plan *plan, const Sinograms *from, int64_t count, bool neighbours,
                       Range *rows, Error *error) {
    const Preparation *preparation = &from->preparation;
    *rows = range_of(0, from->starts.count);
    return count >= rows->count ||
           add_sample(plan,
                      &(Sample){from, range_of(preparation->view_count / 2, 1), rows, 1,
                                plan_allocate(plan, rows->count * preparation->width, sizeof(float),
                                              error),
                                .wanted_rows = count, .neighbours = neighbours},
                      choose_rows, error);
}

static Range spread_over(Range rows, int64_t most) {
    const int64_t step = divide_up(rows.count, most);
    const int64_t count = divide_up(rows.count, step);
    return range_narrow(rows, (Range){(rows.count - 1 - (count - 1) * step) / 2, step, count});
}

static void release(void *state) {
    const Surveying *self = state;
    buffer_free(self->probe.preparation.correction.flat_places);
    buffer_free(self->patch.preparation.correction.flat_places);
}

// An earlier step has judged what kind of values the scan has.
static bool adopt_correction(void *state, Pass *pass, Error *error) {
    (void)pass, (void)error;
    Surveying *self = state;
    self->probe.preparation.correction = self->patch.preparation.correction =
        self->survey.scan->raw.preparation.correction;
    self->earlier_warnings = self->survey.scan->plan->warnings.count;
    return true;
}

bool survey_plan_probe(Scan *scan, Range rows, Range columns, Sinograms *probe, Error *error) {
    const Source frames = source_narrow(&scan->info.projections.frames, 1, rows);
    *probe = (Sinograms){
        source_narrow(&frames, 2, columns), .starts = range_of(0, rows.count),
        .preparation = {scan->raw.preparation.view_count, columns.count, .binning = NO_BINNING}};
    return scan_plan_fields(scan, rows, columns, probe, error);
}

static bool plan_patch(Surveying *self, Error *error) {
    Scan *scan = self->survey.scan;
    const Shape shape = source_shape(&scan->info.projections.frames);
    Selection patch;
    if (!selection_parse(scan->spec.flux_patch, &(Shape){2, {shape.dims[1], shape.dims[2]}}, &patch,
                         error)) {
        return BLAME(error, "flux");
    }
    if (box_count(&patch.box) == 0) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "flux",
                       "\"%.100s\" selects no pixel of the frames.", scan->spec.flux_patch);
    }
    const Range rows = spread_over(patch.box.ranges[0], PATCH_ROWS);
    self->survey.patch_rows = rows.count;
    self->survey.patch =
        plan_allocate(scan->plan, shape.dims[0] * rows.count, sizeof(float), error);
    return survey_plan_probe(scan, rows, patch.box.ranges[1], &self->patch, error) &&
           add_sample(scan->plan,
                      &(Sample){&self->patch, range_of(0, shape.dims[0]), &self->patch.starts,
                                patch.box.ranges[1].count, .values = self->survey.patch},
                      NULL, error);
}

// A steady change shifts the seam of half a turn one way, and that of the next half turn the other
// way. So a time series takes both.
static bool choose_seams(Survey *survey, Error *error) {
    Seams *seams = &survey->seams;
    const int64_t views = survey->overview.views;
    Seams next = {0};
    if (!seams_choose(survey->angles, views, seams, error) ||
        (survey->turn_views > views + 1 &&
         !seams_choose(survey->angles + views, survey->turn_views - views, &next, error))) {
        return false;
    }
    const int count = seams_view_count(seams);
    if (seams->count == 1 && next.count == 1 && next.side == seams->side &&
        next.gap < 1.5 * seams->gap) {
        for (int i = 0; i < count; i++) {
            seams->views[count + i] = views + next.views[i];
            seams->offsets[count + i] = next.offsets[i];
        }
        seams->count = 2;
    }
    return true;
}

static bool conclude_overview(void *state, Pass *pass, Error *error) {
    (void)pass;
    Surveying *self = state;
    Survey *survey = &self->survey;
    survey->rows = range_narrow(self->candidates, self->rows);
    survey->overview.rows = self->rows.count;
    if (!judge_views(survey, error) ||
        (!survey->scan->info.beam.has_rays && !judge_jitter(survey, error)) ||
        !survey_keep_typical(survey, error)) {
        return false;
    }
    Seams *seams = &survey->seams;
    if (survey->profiles && !choose_seams(survey, error)) {
        return false;
    }
    const int64_t near = survey->views[seams->views[0]];
    self->pair_views = (Range){near, survey->views[seams->views[seams->side]] - near, 2};
    return true;
}

// This step needs no samples, and it is the only one whose findings depend on a given centre.
static bool finish_survey(void *state, Pass *pass, Error *error) {
    const Scan *scan = state;
    Findings *found = scan->info.found;
    const bool was_half = found->is_half_acquisition;
    if (!judge_joining(scan, error)) {
        return false;
    }
    found->is_surveyed = true;
    // The new plan refuses a half acquisition whose views make no full turn.
    const bool awaits_turn = was_half && scan->info.projections.angles.source == FROM_DEFAULT;
    pass->replans = scan->info.beam.has_rays || spec_needs_band(&scan->spec) ||
                    found->turn.is_known || awaits_turn || found->corrects_flux ||
                    found->tilt_deg != 0 || found->jitter != 0 ||
                    found->is_half_acquisition != was_half ||
                    memchr(found->is_skipped, true, (size_t)found->views);
    return true;
}

// The findings of the last survey that may be used again, which all jobs share.
static struct {
    pthread_mutex_t lock;
    uint64_t key;
    Findings *findings;
    Warnings warnings;
} last = {.lock = PTHREAD_MUTEX_INITIALIZER};

// Returns 0 if the survey cannot be used again. Only a parallel beam's depends on a given tilt.
static uint64_t key_of(const Scan *scan) {
    const ScanSpec *spec = &scan->spec;
    const double tilt = scan->info.beam.has_rays && !isnan(spec->tilt_deg) ? 0 : spec->tilt_deg;
    uint64_t key = digest_bytes(spec->survey_key + spec->beam.has_tilt, &tilt, sizeof tilt);
    bool is_stable = spec->keeps_survey;
    for (int i = 0; is_stable && i < scan->plan->file_count; i++) {
        const Stamps *files = reader_files(scan->plan->files[i]);
        is_stable = !files->too_fresh;
        key = stamps_local_digest(files, key);
    }
    return is_stable ? key : 0;
}

static void add_warnings(Warnings *to, const Warnings *from, int first) {
    for (int i = first; i < from->count; i++) {
        warnings_add(to, "%s", from->sentences[i]);
    }
}

static bool conclude_survey(void *state, Pass *pass, Error *error) {
    (void)pass;
    Surveying *self = state;
    Survey *survey = &self->survey;
    const Scan *scan = survey->scan;
    if ((survey->profiles && !judge_axis(survey, error)) ||
        (!scan->info.beam.has_rays && !judge_geometry(survey, error))) {
        return false;
    }
    if (self->key == 0) {
        return true;
    }
    Findings *kept = findings_new(scan->info.views.count, error);
    if (kept) {
        findings_copy(kept, scan->info.found);
        pthread_mutex_lock(&last.lock);
        free(last.findings);
        warnings_clear(&last.warnings);
        last.key = self->key;
        last.findings = kept;
        add_warnings(&last.warnings, &scan->plan->warnings, self->earlier_warnings);
        pthread_mutex_unlock(&last.lock);
    }
    return kept != NULL;
}

static bool recall_survey(Scan *scan, uint64_t key) {
    Findings *found = scan->info.found;
    const double tilt = found->tilt_deg;
    pthread_mutex_lock(&last.lock);
    const bool is_kept =
        key != 0 && last.key == key && last.findings->views == scan->info.views.count;
    if (is_kept) {
        findings_copy(found, last.findings);
        found->tilt_deg = isnan(scan->spec.tilt_deg) ? found->tilt_deg : tilt;
        add_warnings(&scan->plan->warnings, &last.warnings, 0);
    }
    pthread_mutex_unlock(&last.lock);
    return is_kept;
}

static bool plan_seams(Surveying *self, Error *error) {
    Plan *plan = self->survey.scan->plan;
    float *profiles = self->survey.profiles =
        plan_allocate(plan, self->probe.preparation.width,
                      (int64_t)sizeof(float) * MOST_SEAM_VIEWS * MOST_SURVEYED_ROWS, error);
    bool ok = true;
    for (int i = 0; ok && i < MOST_SEAM_VIEWS; i++) {
        ok = add_sample(
            plan,
            &(Sample){&self->probe, range_of(0, 1), &self->rows, 1, profiles, .surveying = self},
            NULL, error);
    }
    return ok;
}

// On a higher detector, a tilt that matters shows in the centres of the rows.
static bool plan_pair(Surveying *self, Error *error) {
    const Scan *scan = self->survey.scan;
    const Range rows = self->candidates;
    const int64_t width = self->probe.preparation.width;
    if (!isnan(scan->spec.tilt_deg) || scan->spec.shifts.is_auto || rows.count < FEWEST_PAIR_ROWS ||
        llabs(rows.step) > 2 || scan->info.views.count < 2) {
        return true;
    }
    float *values = plan_allocate(scan->plan, 2 * rows.count * width, sizeof *values, error);
    self->survey.pair =
        (FramePair){values, rows.count, width, (double)rows.step * scan->info.row_pitch};
    self->pair_views = range_of(0, 2);
    return add_sample(scan->plan,
                      &(Sample){&self->probe, self->pair_views, &self->probe.starts, 1, values,
                                .later_views = &self->pair_views},
                      NULL, error);
}

bool scan_plan_survey(Scan *scan, Error *error) {
    Plan *plan = scan->plan;
    const ScanSpec *spec = &scan->spec;
    const bool searches = spec->center.kind == CENTER_AUTO || isnan(spec->tilt_deg) ||
                          scan->info.beam.finds_direction ||
                          (scan->info.beam.has_rays && isnan(spec->beam.laminography_deg));
    if (scan->info.found->is_surveyed ||
        !(searches || spec_needs_band(spec) || spec->is_checked || spec->flux >= FLUX_AIR ||
          spec->skips_bad_views || spec->half_acquisition == GIVEN_AUTO)) {
        return true;
    }
    const uint64_t key = key_of(scan);
    if (recall_survey(scan, key)) {
        return plan_add_step(plan, finish_survey, scan, error);
    }
    Surveying *self = plan_allocate_state(plan, sizeof *self, release, error);
    if (!self) {
        return false;
    }
    self->key = key;
    // A tilt shows best over the whole detector. A beam with rays takes the same rows once its tilt
    // is given, so that the parts of a volume find the same flux as the whole.
    const ScanRows *rows = &scan->info.rows;
    const bool takes_all =
        (isnan(spec->tilt_deg) || scan->info.beam.has_rays || spec_needs_band(spec)) &&
        !spec->keeps_to_rows;
    self->candidates =
        spread_over(takes_all ? range_of(0, rows->all) : rows->of_volume, CANDIDATE_ROWS);
    const int64_t views = scan->raw.preparation.view_count;
    const int64_t width = scan->raw.preparation.width;
    const int64_t lines = views * min64(self->candidates.count, MOST_SURVEYED_ROWS);
    const int64_t bin =
        divide_up(width, clamp64(MOST_OVERVIEW_VALUES / lines, FEWEST_BINS, MOST_OVERVIEW_BINS));
    Survey *survey = &self->survey;
    *survey = (Survey){scan,
                       {plan_allocate(plan, lines * (width / bin), sizeof(float), error), views,
                        .width = width / bin,
                        .masses = plan_allocate(plan, views, sizeof(double), error)},
                       bin,
                       .angles = plan_allocate(plan, views, sizeof(double), error),
                       .views = plan_allocate(plan, views, sizeof(int64_t), error),
                       .jumps = plan_allocate(plan, views, sizeof(double), error)};
    return survey->overview.masses && survey->angles && survey->views && survey->jumps &&
           plan_add_step(plan, adopt_correction, self, error) &&
           survey_plan_probe(scan, self->candidates, range_of(0, width), &self->probe, error) &&
           (spec->flux != FLUX_PATCH || plan_patch(self, error)) &&
           plan_telling_rows(plan, &self->probe, MOST_SURVEYED_ROWS, false, &self->rows, error) &&
           add_sample(plan,
                      &(Sample){&self->probe, range_of(0, views), &self->rows, bin,
                                .values = survey->overview.values},
                      NULL, error) &&
           plan_add_step(plan, conclude_overview, self, error) &&
           (!searches ||
            (scan->info.beam.has_rays ? survey_plan_calibration(survey, error)
                                      : plan_seams(self, error) && plan_pair(self, error))) &&
           plan_add_step(plan, conclude_survey, self, error) &&
           plan_add_step(plan, finish_survey, scan, error);
}
