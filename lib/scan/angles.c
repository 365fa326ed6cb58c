#include "lib/scan/angles.h"

#include "lib/base/sorting.h"
#include "lib/geometry/geometry.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define RADIANS_SPAN 6.4 // a little over a full turn

static double arc_of(const AngleSpec *list) {
    const Span span = span_of(list->values, list->count);
    return span.most - span.least;
}

static bool list_range(Plan *plan, const AngleNeeds *needs, AngleSpec *list, Error *error) {
    AngleRange *range = &list->range;
    if (isnan(range->stop)) {
        range->stop =
            range->start + (range->is_full_by_default ? 2 : 1) *
                               (list->unit == UNIT_UNKNOWN ? 180 : half_turn_in(list->unit));
    }
    range->count = range->count ? range->count : plan->cut.planned_views;
    range->count = range->count    ? range->count
                   : needs->period ? needs->period
                   : needs->count  ? needs->count
                                   : needs->usual_count;
    double *values = plan_allocate(plan, range->count, sizeof *values, error);
    for (int64_t i = 0; values && i < range->count; i++) {
        values[i] = range->start + (range->stop - range->start) * (double)i /
                                       (double)max64(range->count - range->endpoint, 1);
    }
    list->count = range->count;
    return (list->values = values);
}

bool angles_check_source(const Source *source, Error *error) {
    const Shape shape = source_shape(source);
    // A single row or column will do as well.
    const bool is_list = shape.ndim < 2 || shape.dims[0] == 1 || shape.dims[1] == 1;
    if (!is_list && source->file && strcmp(reader_info(source->file)->format, "text") == 0) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "angles",
                       "%.300s has %" PRId64 " columns. Pick that of the angles, by its name in "
                       "\"dataset\" or as in \"select\": \":,1\".",
                       reader_info(source->file)->path.text, shape.dims[1]);
    }
    return source_expect(source, 0, is_list ? 2 : 1, "one list", error) &&
           (shape_count(&shape) <= MOST_VIEWS ||
            FAIL_AT(error, ERROR_TOO_LARGE, "angles", "There can be at most %d angles.",
                    MOST_VIEWS));
}

static bool read_stored(Plan *plan, const Source *stored, AngleSpec *list, Error *error) {
    list->kind = ANGLES_STORED;
    list->count = box_count(&stored->selection.box);
    list->stored_unit = angle_unit_stated(stored->file);
    return angles_check_source(stored, error) &&
           (list->values = plan_read_numbers(plan, stored, error));
}

// The other angles belong to flats and darks, and may be anything.
static bool pick_views(Plan *plan, const AngleNeeds *needs, AngleSpec *list, Error *error) {
    const Picks *picks = needs->picks;
    while (picks->from_count != list->count) {
        if (++picks == needs->picks + COUNT_OF(needs->picks)) {
            return true;
        }
    }
    double *values = plan_allocate(plan, picks->count, sizeof *values, error);
    for (int64_t i = 0; values && i < picks->count; i++) {
        values[i] = list->values[picks->indices[i]];
    }
    list->count = picks->count;
    return (list->values = values);
}

static bool settle_unit(Plan *plan, double stated_span, AngleSpec *list, Error *error) {
    for (int64_t i = 0; i < list->count; i++) {
        if (!isfinite(list->values[i])) {
            return FAIL(error, ERROR_INVALID_VALUE,
                        "Angle %" PRId64 " (from 0) is %s. Mend it, or give \"angles\".", i,
                        isnan(list->values[i]) ? "NaN" : "infinite");
        }
    }
    if (list->unit != UNIT_UNKNOWN) {
        return true;
    }
    const bool is_narrow = arc_of(list) < RADIANS_SPAN;
    if (list->stored_unit && list->stored_unit[0]) {
        list->unit = angle_unit_named(list->stored_unit);
        return list->unit != UNIT_UNKNOWN ||
               FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "angle_unit",
                       "The angles are in \"%s\", which is not known as a unit of angles. They "
                       "span %.4g. If they are %s, set \"angle_unit\" to \"%s\". Otherwise name "
                       "their unit there, or give \"angles\".",
                       list->stored_unit, arc_of(list), is_narrow ? "radians" : "degrees",
                       is_narrow ? "rad" : "deg");
    }
    if (stated_span > 0 && (stated_span < RADIANS_SPAN) == is_narrow) {
        list->unit = UNIT_DEGREES;
        return true;
    }
    list->unit = is_narrow && list->kind == ANGLES_STORED ? UNIT_RADIANS : UNIT_DEGREES;
    if (list->kind == ANGLES_STORED) {
        PLAN_WARN(plan,
                  "The angles have no unit and span %.4g, so they were taken as %s. Set "
                  "\"angle_unit\" to be sure.",
                  arc_of(list), is_narrow ? "radians" : "degrees");
    }
    return list->kind == ANGLES_STORED || list->count < 8 || !is_narrow ||
           FAIL(error, ERROR_INVALID_VALUE,
                "The angles span only %.3g, so they are probably radians, and typed angles are "
                "degrees. Set \"angle_unit\" to \"rad\" or \"deg\".",
                arc_of(list));
}

bool angles_settle(Plan *plan, const AngleSpec *spec, const AngleNeeds *needs, Angles *angles,
                   Error *error) {
    if (needs->count > MOST_VIEWS) {
        return FAIL_AT(error, ERROR_TOO_LARGE, "input", "A scan can have at most %d views.",
                       MOST_VIEWS);
    }
    const FactSource source = spec->kind != ANGLES_NOT_GIVEN ? FROM_USER
                              : needs->stored                ? FROM_FILE
                                                             : FROM_DEFAULT;
    AngleSpec list = *spec;
    if (!(source == FROM_FILE ? read_stored(plan, needs->stored, &list, error)
                              : list.values || list_range(plan, needs, &list, error)) ||
        !((source != FROM_FILE && list.count == needs->count) ||
          pick_views(plan, needs, &list, error)) ||
        !settle_unit(plan, needs->stated_span, &list, error)) {
        return BLAME(error, "angles");
    }
    if (plan->cut.frames > 0 && list.count > needs->count && !needs->has_gaps) {
        list.count = needs->count;
        list.range.count = 0;
    }
    const int64_t count = needs->period && list.count == needs->period ? needs->count : list.count;
    if (needs->count && count != needs->count) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "angles",
                       "There are %" PRId64 " angles for %" PRId64
                       " views. Give one for each view.",
                       list.count, needs->count);
    }
    double *radians = plan_allocate(plan, count, sizeof *radians, error);
    for (int64_t i = 0; radians && i < count; i++) {
        radians[i] = list.values[i % list.count] * (M_PI / half_turn_in(list.unit));
    }
    *angles = (Angles){source, radians, count, list.unit, list.range};
    return radians != NULL;
}

void angles_warn_if_assumed(Plan *plan, const Angles *angles, const Source *views) {
    if (angles->source == FROM_DEFAULT &&
        (views->file || (views->description && views->description->scan.is_of_file))) {
        PLAN_WARN(plan,
                  "The file has no angles, so %" PRId64 " even steps over [0, %d) degrees were "
                  "assumed. Give \"angles\" if that is not so.",
                  angles->count, angles->range.is_full_by_default ? 360 : 180);
    }
}

double *centers_settle(Plan *plan, const CenterSpec *spec, Range rows, int64_t all_rows,
                       double otherwise, Error *error) {
    if (spec->kind == CENTER_LIST && spec->count != rows.count && spec->count != all_rows) {
        error_set(error, ERROR_SHAPE_MISMATCH, "center",
                  "There are %" PRId64 " centres for %" PRId64
                  " rows. Give one number, or one for each row.",
                  spec->count, rows.count);
        return NULL;
    }
    double *centers = plan_allocate(plan, rows.count, sizeof *centers, error);
    for (int64_t i = 0; centers && i < rows.count; i++) {
        centers[i] = spec->kind == CENTER_LIST
                         ? spec->values[spec->count == all_rows ? rows.start + i * rows.step : i]
                     : spec->kind == CENTER_NUMBER ? spec->values[0]
                                                   : otherwise;
    }
    return centers;
}
