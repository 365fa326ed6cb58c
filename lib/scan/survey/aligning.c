// The passes of "shifts": "auto". They run after the survey, on a plan that has its findings.

#include "lib/band/matching.h"
#include "lib/scan/passes.h"
#include "lib/scan/survey/band.h"
#include "lib/scan/survey/survey.h"

#define DEGREE (M_PI / 180)
#define LEAST_TILT 0.3 // pixels by which the frame's edge would move
#define PROJECTIONS 120
// Past the first, simulated shifts were half a pixel off or more. A laboratory's stripes and
// scatter leave 0.15 in a real cone-beam scan that aligns well.
#define MOST_MISFIT 0.1
#define MOST_MISFIT_OF_A_CONE 0.2
#define NOTABLE_MISFIT 0.05

// In a parallel beam, a sample that is moved as a whole shifts each view by a sine and a cosine of
// its angle. No data can tell that, so it is taken out.
static void remove_translation(const FrameSample *frames, double *shifts) {
    const double count = (double)frames->views;
    double means[3] = {0};
    for (int64_t view = 0; view < frames->views; view++) {
        means[0] += cos(frames->angles[view]) / count;
        means[1] += sin(frames->angles[view]) / count;
    }
    double cc = 0;
    double cs = 0;
    double ss = 0;
    double sums[2] = {0};
    for (int64_t view = 0; view < frames->views; view++) {
        const double c = cos(frames->angles[view]) - means[0];
        const double s = sin(frames->angles[view]) - means[1];
        cc += c * c;
        cs += c * s;
        ss += s * s;
        sums[0] += c * shifts[2 * view + 1];
        sums[1] += s * shifts[2 * view + 1];
    }
    const double determinant = cc * ss - cs * cs;
    for (int64_t view = 0; determinant > 1e-4 * count * count && view < frames->views; view++) {
        shifts[2 * view + 1] -= ((ss * sums[0] - cs * sums[1]) * cos(frames->angles[view]) +
                                 (cc * sums[1] - cs * sums[0]) * sin(frames->angles[view])) /
                                determinant;
    }
}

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
    if (frames->orbit.spread == 0 && frames->orbit.lean == 0) {
        remove_translation(frames, shifts);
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
static bool judge_aligned_views(const ScanBand *band, Error *error) {
    Scan *scan = band->scan;
    const ScanInfo *info = &scan->info;
    const FrameSample *frames = &band->band.frames;
    const int64_t step = divide_up(frames->width, MOST_OVERVIEW_BINS);
    const int64_t rows = clamp64(frames->rows / 4, 1, MOST_SURVEYED_ROWS);
    const double slope = tan(info->found->tilt_deg * DEGREE) * frames->orbit.row_pitch;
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
        const int64_t view = band->views[line / rows];
        const double row =
            (double)(frames->rows - 1) * (0.25 + ((double)(line % rows) + 0.5) / (double)rows / 2);
        const double down =
            (info->found->lifts[view] + (info->shifts ? info->shifts[2 * view] : 0)) /
            (double)band->bin_rows;
        const double right =
            (info->found->jumps[view] + (info->shifts ? info->shifts[2 * view + 1] : 0)) /
                (double)band->bin +
            slope * (row - frames->orbit.center_row);
        for (int64_t x = 0; x < overview->width * step; x++) {
            overview->values[line * overview->width + x / step] +=
                (float)(sample_at(frames, line / rows, row + down, (double)x + right) * band->unit /
                        (double)step);
        }
    }
    MeanView mean;
    overview_remove_stripes(overview, mean);
    return judge_agreement(&survey, error);
}

static bool judge(const Scan *scan, const Matching *matching, Error *error) {
    const double doubt =
        matching->misfit /
        (is_cone(scan->info.beam.setup.cone) ? MOST_MISFIT_OF_A_CONE : MOST_MISFIT);
    if (scan->spec.center.kind == CENTER_AUTO) {
        scan->info.found->confidence = round(100 / (1 + doubt * doubt)) / 100;
    }
    if (matching->misfit > NOTABLE_MISFIT) {
        PLAN_WARN(
            scan->plan,
            "After the alignment, the views still disagree by %.0f %%, so the shifts are less "
            "sure. Compare a slice with and without them.",
            100 * matching->misfit);
    }
    return (doubt <= 1 && !matching->is_unsettled) ||
           FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "shifts",
                   "No shifts make the views agree with one sample%s. Check \"angles\", the flats "
                   "and the beam's geometry. A sample that changed its shape cannot be aligned.",
                   doubt > 1 ? ", or they are too noisy to tell" : "");
}

static bool align(void *state, Pass *pass, Error *error) {
    const ScanBand *band = state;
    const Scan *scan = band->scan;
    const FrameSample *frames = &band->band.frames;
    Matching matching = {plan_allocate(scan->plan, 2 * frames->views, sizeof(double), error),
                         frames->orbit.tilt, .wants_tilt = isnan(scan->spec.tilt_deg)};
    for (int64_t i = 0; matching.shifts && scan->info.shifts && i < 2 * frames->views; i++) {
        matching.shifts[i] = scan->info.shifts[2 * band->views[i / 2] + i % 2] /
                             (double)(i % 2 ? band->bin : band->bin_rows);
    }
    if (!matching.shifts ||
        !band_match(scan->plan->device, &band->band, &matching, &pass->monitor, error) ||
        !judge(scan, &matching, error)) {
        return false;
    }
    keep_shifts(band, matching.shifts);
    if (matching.wants_tilt) {
        keep_tilt(scan, matching.tilt);
    }
    scan->info.found->is_aligned = pass->replans = true;
    return band->band.has_rays || judge_aligned_views(band, error);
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
