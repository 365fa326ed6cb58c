#include "lib/scan/stated.h"

#include <math.h>
#include <stdlib.h>

#define SAME_GAIN 1e-3
#define LEAST_GAIN 1e-6
#define MOST_GAIN 1e6
#define MONITOR_NOISE 0.25 // A monitor that usually jumps by more between views is not connected.
#define STRAY_FLAT 1.5     // These two are as in the screening of the flats by their brightness.
#define DIM_IN_SCAN 0.1
#define STILL_PIXELS 0.1
#define STILL_UM 1.0 // if the pixel size is unknown

// The views or the flats, among the frames of their dataset.
typedef struct {
    const ScanFile *file;
    int64_t count, stored_count;
    const int64_t *stored; // If this is NULL, they are `selected`.
    Range selected;
} FrameSet;

static FrameSet views_of(const Projections *scan) {
    return (FrameSet){&scan->file, source_shape(&scan->frames).dims[0], scan->stored_count,
                      scan->stored, scan->selected};
}

static FrameSet flats_of(const FieldFrames *fields) {
    const Source *flats = &fields->flats;
    const Picks *picks = &fields->stored_flats;
    return (FrameSet){&fields->flats_file, source_shape(flats).dims[0],
                      picks->count > 0 ? picks->from_count : flats->whole.dims[0],
                      picks->count > 0 ? picks->indices : NULL, flats->selection.box.ranges[0]};
}

// Gives each frame its value, or NAN if the list does not go with the frames. Frees the list.
static void spread(StatedList list, const FrameSet *set, double *values) {
    for (int64_t i = 0; i < set->count; i++) {
        const int64_t frame =
            set->stored ? set->stored[i] : set->selected.start + i * set->selected.step;
        values[i] = list.count == 1                   ? list.values[0]
                    : list.count == set->stored_count ? list.values[frame]
                                                      : NAN;
    }
    free(list.values);
}

// A missing value becomes the one before it, or at the start the first that there is.
static void fill_gaps(double *values, int64_t count) {
    double last = NAN;
    for (int64_t i = count - 1; i >= 0; i--) {
        last = isfinite(values[i]) ? values[i] : last;
    }
    for (int64_t i = 0; i < count; i++) {
        values[i] = last = isfinite(values[i]) ? values[i] : last;
    }
}

static void fill(double *values, int64_t count, double value) {
    for (int64_t i = 0; i < count; i++) {
        values[i] = value;
    }
}

// `values` are the views' and then the flats'. They all become 1 if the views' are placeholders.
// Flats without a record of their own count as taken like the usual view.
static void mend(double *values, int64_t views, int64_t flats) {
    const double usual = median_of_finite(values, views);
    if (!(usual > 0)) {
        fill(values, views + flats, 1);
        return;
    }
    bool flats_have_any = false;
    for (int64_t i = views; i < views + flats; i++) {
        flats_have_any = flats_have_any || (values[i] > 0 && isfinite(values[i]));
    }
    if (!flats_have_any) {
        fill(values + views, flats, usual);
    }
    fill_gaps(values, views);
    fill_gaps(values + views, flats);
}

// A frame with an exposure of 0 is a gap in the record.
static void read_exposures(const FrameSet *views, const FrameSet *flats, double *seconds) {
    spread(stated_exposures(views->file), views, seconds);
    spread(stated_exposures(flats->file), flats, seconds + views->count);
    for (int64_t i = 0; i < views->count + flats->count; i++) {
        seconds[i] = seconds[i] > 0 ? seconds[i] : NAN;
    }
    mend(seconds, views->count, flats->count);
}

// Writers that must fill the field leave the frames' numbers in it, or a loose wire's noise.
static bool is_placeholder(const double *monitor, const double *seconds, const FrameSet *views) {
    int64_t jumps = 0;
    int64_t counted = 0;
    for (int64_t i = 1; i < views->count; i++) {
        const double step = monitor[i] - monitor[i - 1];
        jumps += seconds[i] == seconds[i - 1] && fabs(step) > MONITOR_NOISE * fabs(monitor[i]);
        counted += step == (double)(views->stored ? views->stored[i] - views->stored[i - 1]
                                                  : views->selected.step);
    }
    return 2 * jumps > views->count || (views->count > 2 && counted == views->count - 1);
}

// Whether a monitor counts over each exposure, and so rises and falls with its length.
static bool includes_exposure(const double *monitor, const double *seconds, int64_t count) {
    double as_rate = 0;
    double as_total = 0;
    for (int64_t i = 1; i < count; i++) {
        const double change = log(monitor[i] / monitor[i - 1]);
        if (isfinite(change)) {
            as_rate += fabs(change);
            as_total += fabs(change - log(seconds[i] / seconds[i - 1]));
        }
    }
    return as_total < as_rate;
}

// Turns the exposures of the views and flats into amounts of beam.
static void apply_monitor(const FrameSet *views, const FrameSet *flats, double *monitor,
                          double *doses) {
    const int64_t count = views->count + flats->count;
    bool is_current = false;
    bool flats_have_current = false;
    spread(stated_monitor(views->file, &is_current), views, monitor);
    spread(stated_monitor(flats->file, &flats_have_current), flats, monitor + views->count);
    if (is_placeholder(monitor, doses, views)) {
        return;
    }
    if (is_current != flats_have_current) {
        fill(monitor + views->count, flats->count, NAN);
    }
    mend(monitor, views->count, flats->count);
    const bool is_total = !is_current && includes_exposure(monitor, doses, count);
    for (int64_t i = 0; i < count; i++) {
        doses[i] = fmax(monitor[i], 0) * (is_total ? 1 : doses[i]);
    }
}

// The mean of a series, without the flats that will be left out as strays. NAN if all will be.
static double dose_of_series(const double *doses, int64_t count, double usual_in_scan) {
    const double usual = median_of_finite(doses, count);
    double sum = 0;
    double kept = 0;
    for (int64_t i = 0; i < count; i++) {
        if (doses[i] >= fmax(DIM_IN_SCAN * usual_in_scan, usual / STRAY_FLAT) &&
            doses[i] <= usual * STRAY_FLAT) {
            sum += doses[i];
            kept++;
        }
    }
    return kept > 0 ? sum / kept : NAN;
}

// Each view's flat is interpolated between the series, and so is the dose behind that flat.
static void interpolate_flats(const FieldFrames *fields, double *doses, int64_t flats,
                              double *behind, int64_t views) {
    for (int64_t i = 0; i < flats; i++) {
        doses[i] = doses[i] > 0 ? doses[i] : NAN;
    }
    const double usual = median_of_finite(doses, flats);
    const double *times = fields->flat_times;
    double before = NAN;
    double then = 0;
    fill(behind, views, usual);
    for (int64_t first = 0, end = 0; first < flats; first = end) {
        while (end < flats && times[end] == times[first]) {
            end++;
        }
        const double dose = dose_of_series(doses + first, end - first, usual);
        if (isnan(dose)) {
            continue;
        }
        for (int64_t view = 0; view < views; view++) {
            behind[view] =
                isnan(before)
                    ? dose
                    : behind[view] + (dose - before) * fmin(fmax((fields->view_times[view] - then) /
                                                                     (times[first] - then),
                                                                 0),
                                                            1);
        }
        before = dose;
        then = times[first];
    }
}

static bool read_gains(Plan *plan, const Projections *scan, const FieldFrames *fields,
                       Stated *stated, Error *error) {
    const FrameSet views = views_of(scan);
    const FrameSet flats = flats_of(fields);
    const int64_t count = views.count + flats.count;
    double *doses = plan_allocate(plan, 2 * count, sizeof *doses, error);
    if (!doses) {
        return false;
    }
    double *gains = doses + count;
    read_exposures(&views, &flats, doses);
    apply_monitor(&views, &flats, gains, doses);
    interpolate_flats(fields, doses + views.count, flats.count, gains, views.count);
    for (int64_t i = 0; i < views.count; i++) {
        const double gain = doses[i] / gains[i];
        gains[i] = isnan(gain) ? 1 : fmin(fmax(gain, LEAST_GAIN), MOST_GAIN);
        stated->gains = fabs(gains[i] - 1) > SAME_GAIN ? gains : stated->gains;
    }
    return true;
}

// Gives each view's distance from the median place, and returns how far the views lie apart. The
// median is that of all projections, so that `select` does not move the rotation axis.
static double read_moves(const Projections *scan, bool is_upwards, double *moves) {
    const FrameSet views = views_of(scan);
    const StatedList list = stated_translations(&scan->file, is_upwards);
    for (int64_t i = 0; scan->keys.values && list.count == scan->keys.count && i < list.count;
         i++) {
        list.values[i] = scan->keys.values[i] == KEY_PROJECTION ? list.values[i] : NAN;
    }
    const double median = median_of_finite(list.values, list.count);
    spread(list, &views, moves);
    fill_gaps(moves, views.count);
    double least = INFINITY;
    double most = -INFINITY;
    for (int64_t i = 0; i < views.count; i++) {
        moves[i] -= median;
        least = fmin(least, moves[i]);
        most = fmax(most, moves[i]);
    }
    return fmax(most - least, 0);
}

// A scanner's shifts align the views with its stated geometry, so they count from 0 and not from
// their median. Returns whether any is worth applying.
static bool read_pixel_shifts(const Projections *scan, int axis, int64_t step, double *moves,
                              double *shifts) {
    const FrameSet views = views_of(scan);
    spread(stated_shifts(&scan->file, axis == 0), &views, moves);
    bool has_any = false;
    for (int64_t i = 0; i < views.count; i++) {
        shifts[2 * i + axis] = isnan(moves[i]) ? 0 : moves[i] / (double)step;
        has_any = has_any || fabs(shifts[2 * i + axis]) > STILL_PIXELS;
    }
    return has_any;
}

static bool read_shifts(Plan *plan, const Projections *scan, PixelPitch pitch, Stated *stated,
                        Error *error) {
    const int64_t count = source_shape(&scan->frames).dims[0];
    double *shifts = plan_allocate(plan, 3 * count, sizeof *shifts, error);
    if (!shifts) {
        return false;
    }
    double *moves = shifts + 2 * count;
    const Source upright = frames_flipped(&scan->frames, scan->flips);
    const int last = upright.whole.ndim - 1;
    for (int axis = last < 2; axis < 2; axis++) {
        const bool is_upwards = axis == 0;
        const double pixel_um = is_upwards ? pitch.row_um : pitch.column_um;
        const int64_t step = upright.selection.box.ranges[last - is_upwards].step;
        if (stated_by_scanner(&scan->file)) {
            if (!isinf(pixel_um) && read_pixel_shifts(scan, axis, step, moves, shifts)) {
                stated->shifts = shifts;
            }
            continue;
        }
        const double range = read_moves(scan, is_upwards, moves);
        if (isnan(pixel_um) && range > STILL_UM) {
            return FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "pixel_size_um",
                           "The file records that the sample moved by %.3g micrometres during the "
                           "scan, but has no pixel size to undo that with. Give \"pixel_size_um\".",
                           range);
        }
        // Rows count downwards, and `select` may run backwards.
        const bool is_reversed = step < 0;
        for (int64_t i = 0; range > STILL_PIXELS * pixel_um && i < count; i++) {
            shifts[2 * i + axis] = (is_upwards == is_reversed ? 1 : -1) * moves[i] / pixel_um;
            stated->shifts = shifts;
        }
    }
    return true;
}

bool stated_read(Plan *plan, const Projections *scan, const FieldFrames *fields, PixelPitch pitch,
                 Stated *stated, Error *error) {
    const FieldOfView view = stated_field_of_view(&scan->file);
    *stated = (Stated){.half_acquisition = view == VIEW_HALF   ? GIVEN_TRUE
                                           : view == VIEW_FULL ? GIVEN_FALSE
                                                               : NOT_GIVEN};
    return !scan->file.frames ||
           ((!fields->flats.field || read_gains(plan, scan, fields, stated, error)) &&
            read_shifts(plan, scan, pitch, stated, error));
}
