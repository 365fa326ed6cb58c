// From a survey's samples to its findings, warnings and refusals.

#include "lib/scan/survey/survey.h"

#include "lib/base/sorting.h"
#include "lib/survey/bad_views.h"
#include "lib/survey/changing.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define DEGREE (M_PI / 180)
#define WIDEST_GAP (12 * DEGREE)
#define WIDEST_GAP_FOR_SOLVERS (90 * DEGREE)
#define REFUSED_CONFIDENCE 0.3
#define FEWEST_VIEWS 24
#define FEWEST_COLUMNS 32
#define LEAST_SWING 0.1        // bins; the path of a sample that is on the axis says nothing
#define LEAST_JOINED_GAIN 0.02 // of the width, for a sample that crosses both edges

// Such as "3, 140 to 159", in the user's count of the views. Returns how many there are.
static int64_t list_new_skips(const Scan *scan, const bool *before, ShortText *list) {
    const bool *is_skipped = scan->info.found->is_skipped;
    const Range views = scan->info.views;
    int64_t count = 0;
    for (int64_t view = 0, runs = 0; view < views.count; view++) {
        const int64_t first = view;
        while (view < views.count && is_skipped[view] && !before[view]) {
            view++;
        }
        count += view - first;
        if (view > first && runs++ < 8) {
            text_append(list->text, sizeof list->text, "%s%" PRId64, runs > 1 ? ", " : "",
                        views.start + first * views.step);
            if (view > first + 1) {
                text_append(list->text, sizeof list->text, " to %" PRId64,
                            views.start + (view - 1) * views.step);
            }
        } else if (view > first && runs == 9) {
            text_append(list->text, sizeof list->text, " and more");
        }
    }
    return count;
}

static void read_patch(const Survey *survey, double *levels) {
    for (int64_t view = 0; view < survey->overview.views; view++) {
        double sum = 0;
        for (int64_t row = 0; row < survey->patch_rows; row++) {
            sum += expf(-survey->patch[view * survey->patch_rows + row]);
        }
        levels[view] = -log(fmax(sum / (double)survey->patch_rows, 1e-30));
    }
}

// `spare` has room for three values for each view, and `suspects` for one.
static void judge_beam(Survey *survey, double *spare, bool *suspects) {
    Scan *scan = survey->scan;
    const ScanSpec *spec = &scan->spec;
    const Overview *overview = &survey->overview;
    const Correction *correction = &scan->raw.preparation.correction;
    Findings *found = scan->info.found;
    double *levels = spare + 2 * overview->views;
    // Line integrals that were given as such may have any scale, and have no beam.
    const bool skips = spec->skips_bad_views && correction->minus_log;
    // The sample passes through the views of a helix, so their sums say nothing.
    const bool is_steady = scan->info.beam.setup.cone.rise_mm == 0 && !spec->beam.vectors;
    const int64_t period = spec->series.views;
    if (skips) {
        skip_dark_views(overview, is_steady && !period, found->is_skipped, spare);
    }
    if (skips && period) {
        skip_interruptions(overview, period, NULL, NULL, found->is_skipped, spare, suspects);
    }
    survey->edges = edges_find(overview, found->is_skipped, spec->flux == FLUX_AIR);
    if (!correction->minus_log) {
        return;
    }
    if (survey->patch) {
        read_patch(survey, levels);
    } else {
        air_levels(overview, &survey->edges, levels, spare);
    }
    if (skips && period) {
        skip_interruptions(overview, period, &survey->edges, levels, found->is_skipped, spare,
                           suspects);
    } else if (skips && is_steady) {
        skip_odd_views(overview, &survey->edges, levels, found->is_skipped, spare);
    }
    if (spec->flux >= FLUX_AIR && !correction->normalize_by_air) {
        memcpy(found->air, levels, (size_t)overview->views * sizeof *levels);
        found->corrects_flux =
            spec->flux != FLUX_AUTO ||
            air_keep_significant(overview, &survey->edges, found->is_skipped, found->air);
    }
    for (int64_t view = 0; view < overview->views; view++) {
        levels[view] -= found->air[view];
    }
    survey->air = quantile_of(levels, overview->views, 0.5);
}

static void warn_of_flux(const Scan *scan) {
    const Findings *found = scan->info.found;
    double least = INFINITY;
    double most = 0;
    for (int64_t view = 0; view < scan->info.views.count; view++) {
        least = found->is_skipped[view] ? least : fmin(least, exp(-found->air[view]));
        most = found->is_skipped[view] ? most : fmax(most, exp(-found->air[view]));
    }
    PLAN_WARN(
        scan->plan,
        "The air beside the sample had a transmission of %.3g to %.3g, so the views were scaled to "
        "make it 1. Set \"flux\" to \"none\" if the detector's edges do not see air.",
        least, most);
}

void survey_correct_lines(const Survey *survey, int64_t view, float *lines, int64_t rows,
                          int64_t width, int64_t bin, float *spare) {
    const ScanInfo *info = &survey->scan->info;
    const float air = (float)info->found->air[view];
    const double shift = info->found->jumps[view] + (info->shifts ? info->shifts[2 * view + 1] : 0);
    for (int64_t row = 0; row < rows; row++) {
        float *line = lines + row * width;
        for (int64_t x = 0; air != 0 && x < width; x++) {
            line[x] -= air;
        }
        if (shift != 0) {
            line_shift(line, width, shift / (double)bin, spare);
        }
    }
}

// From here on the overview has only the views that are kept.
static bool drop_skipped(Survey *survey, Error *error) {
    const ScanInfo *info = &survey->scan->info;
    Overview *overview = &survey->overview;
    float spare[MOST_OVERVIEW_BINS];
    for (int64_t view = 0, kept = 0; view < overview->views; view++) {
        survey_correct_lines(survey, view, overview_line(overview, view, 0), overview->rows,
                             overview->width, survey->bin, spare);
        survey->views[kept] = view;
        kept += !info->found->is_skipped[view];
    }
    overview_drop(overview, info->found->is_skipped);
    return overview->views > 0 || FAIL_AT(error, ERROR_NO_SIGNAL, "skip_views", "No view is left.");
}

static double misfit_of_turn(const Survey *survey, Turn turn) {
    for (int64_t i = 0; i < survey->overview.views; i++) {
        survey->angles[i] =
            turn_angle(turn, survey->views[i], survey->scan->info.projections.angles.count);
    }
    return survey_centroid_misfit(survey);
}

// A round sample shows its turn only by its path. It may swing out and back in half a turn, and so
// seem to make a full one.
static void correct_turn(const Survey *survey, Turn *turn) {
    const Turn other = {.is_known = true, .is_full = !turn->is_full};
    const double least = LEAST_SWING * LEAST_SWING * (double)survey->overview.views;
    if (turn->is_known && !turn->is_full) {
        return;
    }
    const double own = misfit_of_turn(survey, *turn);
    const double others = misfit_of_turn(survey, other);
    turn->is_ambiguous = turn->is_ambiguous && !(2 * own + least < others);
    *turn = 2 * others + least < own ? other : *turn;
}

static bool settle_angles(Survey *survey, Error *error) {
    Scan *scan = survey->scan;
    const Angles *angles = &scan->info.projections.angles;
    Turn *turn = &scan->info.found->turn;
    if (scan->spec.is_checked && angles->source == FROM_DEFAULT && !scan->spec.views &&
        !scan->info.beam.has_rays) {
        if (!turn_find(&survey->overview, survey->views, angles->count, turn, error)) {
            return false;
        }
        correct_turn(survey, turn);
    }
    for (int64_t i = 0; i < survey->overview.views; i++) {
        survey->angles[i] = turn->is_known ? turn_angle(*turn, survey->views[i], angles->count)
                                           : angles->radians[survey->views[i]];
    }
    if (turn->is_ambiguous && scan->spec.needs_axis) {
        return DOUBT(scan, error, "angles",
                     "The file has no angles, and its views fit half a turn as well as a full one, "
                     "as those of a symmetric sample do. Give \"angles\": {\"stop\": %d}, which is "
                     "the best guess, or {\"stop\": %d}.",
                     turn->is_full ? 360 : 180, turn->is_full ? 180 : 360);
    }
    if (turn->is_known) {
        PLAN_WARN(
            scan->plan,
            "The file has no angles. Its views make %s turn, so %" PRId64
            " even steps over [0, %d%c degrees were assumed. Give \"angles\" if that is not so.",
            turn->is_full ? "a full" : "half a", angles->count, turn->is_full ? 360 : 180,
            turn->has_endpoint ? ']' : ')');
    } else if (scan->spec.needs_axis) {
        angles_warn_if_assumed(scan->plan, angles, &scan->raw.frames);
    }
    return true;
}

// A user who has given the angles, or picked the views, knows what they cover.
static bool check_coverage(const Survey *survey, const char *skipped, Error *error) {
    const Scan *scan = survey->scan;
    const Projections *projections = &scan->info.projections;
    const int64_t views = survey->overview.views;
    const bool is_meant =
        scan->spec.views ||
        (!skipped[0] && (projections->angles.source == FROM_USER ||
                         projections->selected.count != projections->stored_count));
    double gap = 0;
    if (!scan->spec.is_checked || !scan->spec.needs_axis || is_meant) {
        return true;
    }
    if (!widest_gap(survey->angles, views, M_PI, &gap, error)) {
        return false;
    }
    const double widest =
        scan->spec.is_for_solver && !skipped[0] ? WIDEST_GAP_FOR_SOLVERS : WIDEST_GAP;
    if (gap <= fmax(widest, 6 * M_PI / (double)views)) {
        return true;
    }
    return skipped[0] ? DOUBT(scan, error, "views",
                              "The views %s are dark or blocked, as in an aborted scan, and the "
                              "others miss %.0f of 180 degrees. To reconstruct from what there is, "
                              "give \"views\": \":\".",
                              skipped, gap / DEGREE)
                      : DOUBT(scan, error, "angles",
                              "The file's angles cover only %.3g of 180 degrees. %s To reconstruct "
                              "from what there is, give \"views\": \":\".",
                              180 - gap / DEGREE,
                              gap > M_PI - 7 * DEGREE ? "They are probably radians with the wrong "
                                                        "unit: set \"angle_unit\" to \"rad\"."
                                                      : "Was the scan aborted?");
}

static bool check_jumps_back(const Survey *survey, Error *error) {
    const Scan *scan = survey->scan;
    const int64_t all = scan->info.all_views;
    return !scan->spec.series.views || !scan->spec.is_checked || scan->spec.views ||
           !turns_on_at_jumps(&survey->overview, survey->angles) ||
           DOUBT(
               scan, error, "angles",
               "The angles go back after each half turn, but the views show that the stage turned "
               "on, so every second volume would be mirrored. Give angles that run on, such as "
               "{\"stop\": %.10g, \"count\": %" PRId64
               "}, or \"views\": \":\" to go on with these.",
               180 * (double)all / (double)scan->spec.series.views, all);
}

bool judge_views(Survey *survey, Error *error) {
    Scan *scan = survey->scan;
    Findings *found = scan->info.found;
    const int64_t views = survey->overview.views;
    double *spare = plan_allocate(scan->plan, 3 * views, sizeof *spare, error);
    bool *before = plan_allocate(scan->plan, 2 * views, sizeof *before, error);
    if (!spare || !before) {
        return false;
    }
    memcpy(before, found->is_skipped, (size_t)views * sizeof *before);
    overview_weigh(&survey->overview);
    judge_beam(survey, spare, before + views);
    if (scan->spec.series.views) {
        found->first_typical = steadiest_stretch(&survey->overview, scan->spec.series.views,
                                                 found->air, found->is_skipped);
    }
    ShortText skipped = {""};
    const int64_t count = list_new_skips(scan, before, &skipped);
    if (count > 0) {
        PLAN_WARN(scan->plan,
                  "%" PRId64 " views are dark, blocked or without the sample, and were left out: "
                  "%s (from 0). Set \"skip_views\" to [] to keep them.",
                  count, skipped.text);
    }
    if (found->corrects_flux && scan->spec.flux == FLUX_AUTO) {
        warn_of_flux(scan);
    }
    if (!drop_skipped(survey, error)) {
        return false;
    }
    if (scan->spec.has_matrix) {
        return true;
    }
    MeanView mean;
    overview_remove_stripes(&survey->overview, mean);
    found->extent = sample_extent(&survey->overview, mean, &survey->edges, survey->air);
    return settle_angles(survey, error) && check_jumps_back(survey, error) &&
           (scan->info.beam.has_rays || check_coverage(survey, skipped.text, error));
}

// The survey's angles, as they would be if they did not wrap at a full turn. The plan owns them.
static double *unwrapped_angles(const Survey *survey, Error *error) {
    const int64_t views = survey->overview.views;
    double *angles = plan_allocate(survey->scan->plan, views, sizeof *angles, error);
    double wraps = 0;
    for (int64_t i = 0; angles && i < views; i++) {
        const double step = i > 0 ? survey->angles[i] - survey->angles[i - 1] : 0;
        wraps -= fabs(fabs(step) - 2 * M_PI) < WIDEST_GAP ? copysign(2 * M_PI, step) : 0;
        angles[i] = survey->angles[i] + wraps;
    }
    return angles;
}

static bool check_agreement(const Survey *survey, double center, Error *error) {
    const Scan *scan = survey->scan;
    const Angles *angles = &scan->info.projections.angles;
    const double bin = (double)survey->bin;
    Disagreement found = VIEWS_AGREE;
    Turn turn = {0};
    const double *onward = unwrapped_angles(survey, error);
    if (!onward ||
        !views_compare(&survey->overview, onward, (center - (bin - 1) / 2) / bin, &found, error) ||
        (found == OPPOSITE_VIEWS_DIFFER &&
         !turn_find(&survey->overview, survey->views, angles->count, &turn, error))) {
        return false;
    }
    const double span = fabs(onward[survey->overview.views - 1] - onward[0]);
    if (found == TURNS_DIFFER) {
        const int64_t half = llround(M_PI / span * (double)(angles->count - 1));
        return DOUBT(
            scan, error, "views",
            "The scan has %.2g turns, and they disagree: the sample has changed, or the "
            "angles are wrong. For a time series, give \"views_per_volume\": %" PRId64 ". Or pick "
            "half a turn, as with \"views\": \"0:%" PRId64 "\", or give \":\" to average them.",
            span / (2 * M_PI), half, half);
    }
    // Shifts that were matched to wrong angles mean nothing, whoever gave the angles.
    if (found == VIEWS_AGREE || (angles->source == FROM_USER && !scan->spec.shifts.is_auto)) {
        return true;
    }
    ShortText guess = {"The angles are wrong, or the sample has moved"};
    if (turn.is_known && turn.is_full != (span > 1.5 * M_PI)) {
        text_append(guess.text, sizeof guess.text, ". The data fit \"angles\": {\"stop\": %d}",
                    turn.is_full ? 360 : 180);
    }
    return DOUBT(scan, error, "angles",
                 "Views that should be opposite, by the %s angles, are no mirror images. %s. Give "
                 "\"angles\", or \"views\": \":\" to go on with these.",
                 angles->source == FROM_FILE   ? "file's"
                 : angles->source == FROM_USER ? "given"
                                               : "assumed",
                 guess.text);
}

static bool check_confidence(const Survey *survey, Error *error) {
    const Scan *scan = survey->scan;
    const Findings *found = scan->info.found;
    if (isnan(found->center) || found->confidence >= DOUBTFUL_CONFIDENCE) {
        return true;
    }
    // A tiny cut from within a sample, as for a trial, has a low confidence even at the true
    // centre.
    const bool is_tiny_cut =
        found->extent.crosses[0] && found->extent.crosses[1] &&
        (survey->overview.views < FEWEST_VIEWS || survey->overview.width < FEWEST_COLUMNS);
    if (scan->spec.is_checked && !scan->spec.only_warns && found->confidence < REFUSED_CONFIDENCE &&
        !is_tiny_cut && overview_has_features(&survey->overview)) {
        return FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "center",
                       "The data do not fix the centre: opposite views match poorly or vaguely, or "
                       "the scan has none. The best guess is %.2f (confidence %.2f). Check it with "
                       "center_sweep, and give it as \"center\".",
                       found->center, found->confidence);
    }
    PLAN_WARN(scan->plan,
              "The centre %.2f is doubtful (confidence %.2f): opposite views match poorly or "
              "vaguely, or the scan has none. Check the angles and a slice, or give \"center\".",
              found->center, found->confidence);
    return true;
}

static double middle_center(const Scan *scan) {
    const CenterSpec *given = &scan->spec.center;
    return given->values ? given->values[given->count / 2] : scan->info.found->center;
}

// The survey's rows are not moved up or down, so they then see different slices.
static bool rows_are_shifted(const ScanInfo *info) {
    bool differ = false;
    for (int64_t view = 1; info->shifts && view < info->views.count; view++) {
        differ = differ || fabs(info->shifts[2 * view] - info->shifts[0]) > 1;
    }
    return differ;
}

bool judge_agreement(const Survey *survey, Error *error) {
    const ScanSpec *spec = &survey->scan->spec;
    return !(spec->is_checked || spec->shifts.is_auto) || spec->views || spec->series.views ||
           check_agreement(survey, middle_center(survey->scan), error);
}

// Views that are yet to be aligned are judged after that.
bool judge_geometry(const Survey *survey, Error *error) {
    const ScanSpec *spec = &survey->scan->spec;
    return !spec->needs_axis || spec->shifts.is_auto ||
           ((rows_are_shifted(&survey->scan->info) || judge_agreement(survey, error)) &&
            check_confidence(survey, error));
}

bool judge_joining(const Scan *scan, Error *error) {
    const double center = middle_center(scan);
    Findings *found = scan->info.found;
    const double last = (double)(scan->raw.preparation.width - 1);
    const int near = center > last / 2;
    const bool gains = !found->extent.crosses[!near] ||
                       fabs(2 * center - last) > 2 * fmax(LEAST_JOINED_GAIN * last, 2);
    bool is_full = false;
    if (!scan->spec.needs_axis || scan->spec.half_acquisition != GIVEN_AUTO ||
        scan->info.stated.half_acquisition == GIVEN_TRUE || !found->extent.crosses[near] ||
        !gains || !(center >= 0 && center <= last)) {
        return true;
    }
    const Angles *angles = &scan->info.projections.angles;
    if (!is_full_turn(angles->radians, angles->count, &is_full, error)) {
        return false;
    }
    found->is_half_acquisition = is_full || found->turn.is_full;
    return true;
}
