#include "server/engine/description_json.h"

#include "lib/base/numbers.h"
#include "lib/geometry/beam.h"

#include <math.h>
#include <string.h>

// These are in the order of ValueKind, and of the bits of `lost`.
static const char *const VALUE_NAMES[] = {"unknown", "raw", "transmission", "line_integrals"};
static const char *const LOST_NAMES[] = {"flats", "darks", "angles", "center", "alignment", "beam"};

cJSON *series_to_json(Series series, double factor) {
    cJSON *list = cJSON_CreateArray();
    for (int64_t i = 0; i < series.count; i++) { // Rounding hides the way through radians.
        const double value = round(series_at(series, i) * factor * 1e12) / 1e12;
        cJSON_AddItemToArray(list,
                             isfinite(value) ? cJSON_CreateNumber(value) : cJSON_CreateNull());
    }
    return list;
}

cJSON *centers_to_json(Series centers) {
    return centers.count == 1 ? cJSON_CreateNumber(series_at(centers, 0))
                              : series_to_json(centers, 1);
}

cJSON *cone_to_json(Cone cone) {
    cJSON *json = cJSON_CreateObject();
    json_set_number(json, "source_axis_mm", cone.source_axis_mm);
    json_set_number(json, "source_detector_mm", cone.source_detector_mm);
    json_set_number(json, "pixel_mm", cone.pixel_mm);
    if (cone.rise_mm != 0) {
        json_set_number(json, "rise_mm", cone.rise_mm);
    }
    return json;
}

static void add_unless_zero(cJSON *json, const char *name, double value) {
    if (value != 0) {
        json_set_number(json, name, value);
    }
}

static void add_beam(cJSON *json, const BeamFacts *beam) {
    if (is_cone(beam->cone)) {
        json_set(json, "cone", cone_to_json(beam->cone));
    }
    if (beam->has_center_row) {
        json_set_number(json, "center_row", beam->center_row);
    }
    add_unless_zero(json, "tilt_deg", beam->tilt_deg);
    add_unless_zero(json, "laminography_deg", beam->laminography_deg);
    add_unless_zero(json, "direction", beam->direction);
}

static void add_scan(cJSON *json, const ScanFacts *scan) {
    json_set_text(json, "projections", VALUE_NAMES[scan->values]);
    cJSON_AddBoolToObject(json, "from_file", scan->is_of_file);
    if (scan->angles.count > 0) {
        json_set(json, "angles", series_to_json(scan->angles, 180 / M_PI));
    }
    if (scan->centers.count > 0) {
        json_set(json, "center", centers_to_json(scan->centers));
    }
    add_beam(json, &scan->beam);
    if (scan->binning > 1) {
        json_set_number(json, "binning", scan->binning);
    }
    if (scan->is_per_cm) {
        cJSON_AddTrueToObject(json, "per_cm");
    }
    if (scan->is_whole) {
        cJSON_AddFalseToObject(json, "half_acquisition");
    }
    cJSON *lost = scan->lost ? cJSON_AddArrayToObject(json, "lost") : NULL;
    for (size_t i = 0; lost && i < COUNT_OF(LOST_NAMES); i++) {
        if (scan->lost & (1U << i)) {
            cJSON_AddItemToArray(lost, cJSON_CreateString(LOST_NAMES[i]));
        }
    }
}

cJSON *description_to_json(const Description *description) {
    cJSON *json = cJSON_CreateObject();
    json_set(json, "shape", json_shape(&description->shape));
    if (description->units) {
        json_set_text(json, "units", description->units);
    }
    const double *spacing = description->spacing_um;
    if (spacing[0] > 0 || spacing[1] > 0 || spacing[2] > 0) {
        cJSON *list = cJSON_AddArrayToObject(json, "spacing_um");
        for (int axis = 0; axis < 3; axis++) {
            cJSON_AddItemToArray(list, spacing[axis] > 0 ? cJSON_CreateNumber(spacing[axis])
                                                         : cJSON_CreateNull());
        }
    }
    if (description->scan.is_known) {
        add_scan(json, &description->scan);
    }
    return json;
}

static bool is_text(const cJSON *value, const char *text) {
    return cJSON_IsString(value) && strcmp(value->valuestring, text) == 0;
}

// Takes a list of `count` items, or one number if the count is 1. An item beyond `most` is NAN.
static bool read_series(Plan *plan, const cJSON *value, int64_t count, double factor, double most,
                        Series *series, Error *error) {
    const bool is_list = cJSON_IsArray(value);
    if (!value || count == 0 || (is_list ? cJSON_GetArraySize(value) : 1) != count) {
        return true;
    }
    double *numbers = plan_allocate(plan, count, sizeof *numbers, error);
    const cJSON *item = is_list ? value->child : value;
    for (int64_t i = 0; numbers && i < count; i++, item = item->next) {
        const double number = cJSON_GetNumberValue(item);
        numbers[i] = fabs(number) <= most ? number * factor : NAN;
    }
    *series = series_of(numbers, count);
    return numbers != NULL;
}

// A number that is absent gives 0. One that is out of bounds loses the beam.
static double read_bounded(const cJSON *json, const char *name, double most, ScanFacts *scan) {
    const double value = json_get(json, name) ? json_number(json, name) : 0;
    scan->lost |= fabs(value) <= most ? 0 : LOST_BEAM;
    return fabs(value) <= most ? value : 0;
}

static void read_beam(const cJSON *json, ScanFacts *scan) {
    const cJSON *cone = json_get(json, "cone");
    BeamFacts *beam = &scan->beam;
    beam->cone.source_axis_mm = read_bounded(cone, "source_axis_mm", 1e12, scan);
    beam->cone.source_detector_mm = read_bounded(cone, "source_detector_mm", 1e12, scan);
    beam->cone.pixel_mm = read_bounded(cone, "pixel_mm", 1e12, scan);
    beam->cone.rise_mm = read_bounded(cone, "rise_mm", 1e12, scan);
    beam->has_center_row = json_get(json, "center_row") != NULL;
    beam->center_row = read_bounded(json, "center_row", FARTHEST_CENTER, scan);
    beam->tilt_deg = read_bounded(json, "tilt_deg", 20, scan);
    beam->laminography_deg = read_bounded(json, "laminography_deg", MOST_LAMINOGRAPHY_DEG, scan);
    beam->direction = (int)read_bounded(json, "direction", 1, scan);
}

static bool read_scan(Plan *plan, const cJSON *json, const Shape *shape, ScanFacts *scan,
                      Error *error) {
    const double binning = json_number(json, "binning");
    *scan = (ScanFacts){true, cJSON_IsTrue(json_get(json, "from_file")),
                        cJSON_IsFalse(json_get(json, "half_acquisition")),
                        cJSON_IsTrue(json_get(json, "per_cm")),
                        .binning = binning >= 1 && binning <= LONGEST_SIDE ? binning : 1};
    for (size_t i = 0; i < COUNT_OF(VALUE_NAMES); i++) {
        if (json_is_text(json, "projections", VALUE_NAMES[i])) {
            scan->values = (ValueKind)i;
        }
    }
    JSON_EACH(name, json_get(json, "lost")) {
        for (size_t i = 0; i < COUNT_OF(LOST_NAMES); i++) {
            scan->lost |= is_text(name, LOST_NAMES[i]) ? 1U << i : 0;
        }
    }
    read_beam(json, scan);
    const cJSON *center = json_get(json, "center");
    const int64_t rows = cJSON_IsArray(center) && shape->ndim == 3 ? shape->dims[1] : 1;
    const bool ok = read_series(plan, json_get(json, "angles"), shape->dims[0], M_PI / 180, 1e15,
                                &scan->angles, error) &&
                    read_series(plan, center, rows, 1, FARTHEST_CENTER, &scan->centers, error);
    if (center && (scan->centers.count == 0 || !series_is_finite(scan->centers))) {
        scan->centers = (Series){0};
        scan->lost |= LOST_CENTER;
    }
    return ok;
}

bool description_from_json(Plan *plan, const cJSON *json, Description *description, Error *error) {
    const char *units = json_text(json, "units");
    if (units && !description->units) {
        ShortText *copy = plan_allocate(plan, 1, sizeof *copy, error);
        if (!copy) {
            return false;
        }
        *copy = short_text("%.63s", units);
        description->units = copy->text;
    }
    const cJSON *spacing = json_get(json, "spacing_um");
    const bool has_spacing = description->spacing_um[2] > 0;
    for (int axis = 0; !has_spacing && axis < 3; axis++) {
        const double length = cJSON_GetNumberValue(cJSON_GetArrayItem(spacing, axis));
        description->spacing_um[axis] = length >= 1e-6 && length <= 1e12 ? length : 0;
    }
    const Shape *shape = &description->shape;
    return !json_get(json, "projections") || shape->ndim < 2 || shape->ndim > 4 ||
           read_scan(plan, json, shape, &description->scan, error);
}
