// The passes of "shifts": "auto". They run after the survey, on a plan that has its findings.

#include "lib/band/focus.h"
#include "lib/band/straightening.h"
#include "lib/band/strays.h"
#include "lib/band/uncertainty.h"
#include "lib/base/sorting.h"
#include "lib/scan/passes.h"
#include "lib/scan/survey/band.h"
#include "lib/scan/survey/survey.h"

#define DEGREE (M_PI / 180)
#define LEAST_TILT 0.3  // pixels by which the frame's edge would move
#define STILL_EDGE 0.01 // of the largest line integral
#define SHORT_ARC (165 * DEGREE)
#define FEWEST_SHORT_ARC_ROWS 24
#define PROJECTIONS 240
#define MOST_UNCERTAINTY 0.5 // pixels, after binning
#define MOST_MISFIT 0.2      // A real cone-beam scan without flats has 0.08.

// The findings hold what goes beyond the file's shifts. The rows' mean is 0, and so is that of the
// columns if the centre is searched for.
static void keep_shifts(const ScanBand *band, double *shifts) {
    const Scan *scan = band->scan;
    const FrameSample *frames = &band->band.frames;
    const double *known = scan->info.shifts;
    Findings *found = scan->info.found;
    for (int64_t i = 0; i < frames->views; i++) {
        const int64_t view = band->views[i];
        shifts[2 * i] = shifts[2 * i] * (double)band->bin_rows - (known ? known[2 * view] : 0);
        shifts[2 * i + 1] =
            shifts[2 * i + 1] * (double)band->bin - (known ? known[2 * view + 1] : 0);
    }
    if (frames->orbit.spread == 0 && frames->orbit.lean == 0) { // No data can tell it.
        remove_translation(frames, shifts + 1, true);
    }
    double means[2] = {0};
    for (int64_t i = 0; i < 2 * frames->views; i++) {
        means[i % 2] += shifts[i] / (double)frames->views;
    }
    const double center = found->center;
    if (scan->spec.center.kind == CENTER_AUTO) {
        found->center = round((center + means[1]) * 100) / 100;
    }
    double squares = 0;
    for (int64_t i = 0; i < frames->views; i++) {
        const int64_t view = band->views[i];
        found->lifts[view] = shifts[2 * i] - means[0];
        found->jumps[view] = shifts[2 * i + 1] - (isnan(center) ? 0 : found->center - center);
        squares += pow(found->lifts[view], 2) + pow(shifts[2 * i + 1] - means[1], 2);
    }
    found->jitter = round(sqrt(squares / (double)frames->views) * 100) / 100;
}

static void keep_tilt(const Scan *scan, double tilt) {
    const double lever = (double)max64(scan->raw.preparation.width, scan->info.rows.all) / 2;
    Findings *found = scan->info.found;
    found->tilt_deg = fabs(tilt) * lever > LEAST_TILT ? round(tilt / DEGREE * 1e3) / 1e3 : 0;
    if (found->tilt_deg != 0) {
        PLAN_WARN(
            scan->plan,
            "The axis is tilted by %.3g degrees, and that was allowed for. Set \"tilt_deg\" to "
            "0 to take it as upright.",
            found->tilt_deg);
    }
}

// The shifts can hide wrong angles from the misfit, but not from the comparison of opposite views.
static bool judge_aligned_views(const ScanBand *band, const Matching *matching, Error *error) {
    Scan *scan = band->scan;
    const FrameSample *frames = &band->band.frames;
    const int64_t step = divide_up(frames->width, MOST_OVERVIEW_BINS);
    const int64_t rows = clamp64(frames->rows / 4, 1, MOST_SURVEYED_ROWS);
    Survey survey = {scan,
                     {NULL, frames->views, rows, .width = frames->width / step},
                     band->bin * step,
                     .angles = (double *)frames->angles,
                     band->views};
    Overview *overview = &survey.overview;
    if (!(overview->values = plan_allocate(scan->plan, frames->views * rows * overview->width,
                                           sizeof(float), error))) {
        return false;
    }
    for (int64_t line = 0; line < frames->views * rows; line++) {
        const double row =
            (double)(frames->rows - 1) * (0.25 + ((double)(line % rows) + 0.5) / (double)rows / 2);
        for (int64_t x = 0; x < overview->width * step; x++) {
            overview->values[line * overview->width + x / step] +=
                (float)(matching_pixel_at(matching, frames, line / rows, row, (double)x) *
                        band->unit / (double)step);
        }
    }
    MeanView mean;
    overview_remove_stripes(overview, mean);
    return judge_agreement(&survey, error);
}

// Over a short arc, only the rows' sums tell a drift along the axis. With few of them, the
// projector's own errors can make up a drift of a pixel, which a second search finds again.
static bool judge_arc(const FrameSample *frames, const Matching *matching, Error *error) {
    const Span span = span_of(frames->angles, frames->views);
    return !matching->spec.moves_rows || span.most - span.least >= SHORT_ARC ||
           frames->rows >= FEWEST_SHORT_ARC_ROWS ||
           FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "shifts",
                   "Over less than half a turn, fewer than %d rows cannot tell a drift along the "
                   "axis. Give \"align_rows\": false to find only the sideways shifts.",
                   FEWEST_SHORT_ARC_ROWS);
}

static bool judge_misfit(const Matching *matching, Error *error) {
    return matching->misfit <= MOST_MISFIT ||
           FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "shifts",
                   "No shifts make the views agree with one sample, or they are too noisy to tell. "
                   "Check \"angles\", the flats "
                   "and the beam's geometry. A sample that changed its shape cannot be aligned.");
}

static bool judge_strays(const Band *band, const Matching *matching, Error *error) {
    return !(matching->has_strayed ||
             rows_may_have_slipped(&band->frames, matching->start, matching->shifts)) ||
           FAIL_AT(
               error, ERROR_AMBIGUOUS_SCAN, "shifts",
               "The views fit in several places along the axis. The sample repeats along it, or "
               "changes too little for such large moves. Give \"align_rows\": false to find only "
               "the sideways shifts.");
}

static bool judge_uncertainty(const ScanBand *band, const Matching *matching,
                              const Uncertainty *parts, Error *error) {
    const Scan *scan = band->scan;
    const double binning = (double)scan->spec.binning;
    const double off[2] = {hypot(parts->slow[0], parts->rest[0]) * (double)band->bin_rows / binning,
                           hypot(parts->slow[1], parts->rest[1]) * (double)band->bin / binning};
    const double doubt =
        fmax(fmax(off[0], off[1]) / MOST_UNCERTAINTY, matching->misfit / MOST_MISFIT);
    Findings *found = scan->info.found;
    found->shift_uncertainty = ceil(100 * binning * fmax(off[0], off[1])) / 100;
    if (scan->spec.center.kind == CENTER_AUTO) {
        found->confidence = round(100 / (1 + doubt * doubt)) / 100;
    }
    const int axis = !(off[1] <= MOST_UNCERTAINTY);
    const char *cause =
        band->band.is_truncated && parts->slow[axis] > parts->rest[axis]
            ? "The sample reaches past the detector, so only sharp edges in the "
              "slices can tell a slow drift, and it has too few for this noise."
        : axis ? "The views are too noisy or coarse, have the wrong \"angles\", or are bent "
                 "by scatter or by a \"beam_hardening\" that must be given."
               : "The sample changes too little along the axis for this noise, or "
                 "the \"angles\" are wrong.";
    return off[axis] <= MOST_UNCERTAINTY ||
           FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "shifts",
                   "The %s are uncertain by %.2f pixels, and over half a pixel would spoil the "
                   "slices. %s %s",
                   axis ? "sideways shifts" : "shifts along the axis", binning * off[axis], cause,
                   axis ? "With \"binning\", the pixels are larger."
                        : "Give \"align_rows\": false to find only the sideways shifts.");
}

static bool align(void *state, Pass *pass, Error *error) {
    ScanBand *band = state;
    const Scan *scan = band->scan;
    const int64_t count = 2 * band->band.frames.views;
    double *start = plan_allocate(scan->plan, 2 * count, sizeof *start, error);
    if (!start) {
        return false;
    }
    for (int64_t i = 0; scan->info.shifts && i < count; i++) {
        start[i] = start[count + i] = scan->info.shifts[2 * band->views[i / 2] + i % 2] /
                                      (double)(i % 2 ? band->bin : band->bin_rows);
    }
    // A faint holder that leaves the detector in some views would otherwise pass for a drift.
    band->band.is_truncated = band->band.is_truncated || band_edge_change(&band->band) > STILL_EDGE;
    const bool has_rows = band->band.frames.rows >= FEWEST_MOVING_ROWS;
    Matching matching = {start, start + count, band->band.frames.orbit.tilt,
                         .spec = {.moves_rows = has_rows && scan->spec.shifts.aligns_rows,
                                  has_rows && isnan(scan->spec.tilt_deg)}};
    const bool *crosses = scan->info.found->extent.crosses;
    const bool is_whole = !crosses[0] && !crosses[1];
    const Monitor parts[] = {
        monitor_part(&pass->monitor, 0, 0.4), monitor_part(&pass->monitor, 0.4, 0.5),
        monitor_part(&pass->monitor, 0.5, 0.8), monitor_part(&pass->monitor, 0.8, 1)};
    Device *device = scan->plan->device;
    const double binning = (double)scan->spec.binning;
    const double pixel[2] = {binning / (double)band->bin_rows, binning / (double)band->bin};
    Uncertainty off;
    if (!judge_arc(&band->band.frames, &matching, error) ||
        !band_match(device, &band->band, &matching, &parts[0], error) ||
        !judge_misfit(&matching, error) || !judge_strays(&band->band, &matching, error) ||
        !match_straightened(device, &band->band, is_whole, &matching, &parts[1], error) ||
        !matching_uncertainty(device, &band->band, &matching, pixel, &parts[2], &off, error) ||
        !band_focus(device, &band->band, &matching, &parts[3], off.slow, error) ||
        !judge_uncertainty(band, &matching, &off, error) ||
        !(band->band.has_rays || judge_aligned_views(band, &matching, error))) {
        return false;
    }
    keep_shifts(band, matching.shifts);
    if (matching.spec.moves_tilt) {
        keep_tilt(scan, matching.tilt);
    }
    scan->info.found->is_aligned = pass->replans = true;
    return true;
}

bool scan_plan_alignment(Scan *scan, Error *error) {
    const Findings *found = scan->info.found;
    if (!scan->spec.shifts.is_auto || !found->is_surveyed || found->is_aligned) {
        return true;
    }
    const BandSize size = {512, (scan->plan->device->info.is_gpu ? 128 : 32) * MIB, .copies = 12};
    ScanBand *band = scan_plan_band(scan, size, "shifts", error);
    return band && plan_add(scan->plan,
                            &(Pass){band, .conclude = align,
                                    .arithmetic = scan_band_cost(band, PROJECTIONS)},
                            error);
}
