#include "server/ops/tomography/recall.h"

#include "server/engine/description_json.h"

#include <math.h>

// backproject takes its input as it is, and searches for nothing.
static bool corrects_frames(const Call *call) {
    return cJSON_GetObjectItemCaseSensitive(call->params, "minus_log") != NULL;
}

static double *copy_series(Call *call, Series series, double factor, Error *error) {
    double *values = plan_allocate(&call->plan, series.count, sizeof *values, error);
    for (int64_t i = 0; values && i < series.count; i++) {
        values[i] = series_at(series, i) * factor;
    }
    return values;
}

// Even steps are reported as a range, because printing a long list takes milliseconds.
static cJSON *angles_to_json(Series angles) {
    const double start = series_at(angles, 0);
    const double step =
        (series_at(angles, angles.count - 1) - start) / (double)max64(angles.count - 1, 1);
    for (int64_t i = 0; i < angles.count; i++) {
        if (step == 0 || fabs(series_at(angles, i) - start - (double)i * step) > 1e-9) {
            return series_to_json(angles, 180 / M_PI);
        }
    }
    cJSON *range = cJSON_CreateObject();
    json_set_number(range, "start", round(start * 180 / M_PI * 1e9) / 1e9);
    json_set_number(range, "stop",
                    round((start + (double)angles.count * step) * 180 / M_PI * 1e9) / 1e9);
    json_set_integer(range, "count", angles.count);
    cJSON_AddBoolToObject(range, "endpoint", false);
    return range;
}

static bool recall_angles(Call *call, const ScanFacts *known, AngleSpec *angles, Error *error) {
    if (angles->kind != ANGLES_NOT_GIVEN) {
        return true;
    }
    if (known->lost & LOST_ANGLES) {
        return FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "angles",
                       "The input was made of a scan, but by a job that could not keep its angles. "
                       "Give \"angles\", or reconstruct the scan's own file.");
    }
    if (!series_is_finite(known->angles)) {
        return FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "input",
                       "The input has flats or darks among its views. Pick the projections with "
                       "\"select\", or reconstruct the scan's own file.");
    }
    if (known->angles.count == 0) {
        return true;
    }
    *angles = (AngleSpec){ANGLES_STORED, angles->unit, .count = known->angles.count,
                          .values = copy_series(call, known->angles, 180 / M_PI, error),
                          .stored_unit = "degrees"};
    json_set(call->used, "angles", angles_to_json(known->angles));
    return angles->values != NULL;
}

static bool recall_center(Call *call, const ScanFacts *known, CenterSpec *center, Error *error) {
    if (center->kind != CENTER_NOT_GIVEN) {
        return true;
    }
    if (known->centers.count == 0) {
        center->kind = known->lost & LOST_CENTER ? CENTER_AUTO : CENTER_NOT_GIVEN;
        return true;
    }
    *center = (CenterSpec){known->centers.count == 1 ? CENTER_NUMBER : CENTER_LIST,
                           copy_series(call, known->centers, 1, error), known->centers.count};
    json_set(call->used, "center", centers_to_json(known->centers));
    return center->values != NULL;
}

static bool recall_values(const ScanFacts *known, ScanSpec *spec, Error *error) {
    if (spec->minus_log != NOT_GIVEN) {
        return true;
    }
    const bool has_flats = spec->flats.source.field || spec->flats.has_level;
    const bool has_darks = spec->darks.source.field || spec->darks.has_level;
    const char *missing = known->lost & LOST_FLATS && !has_flats   ? "flats"
                          : known->lost & LOST_DARKS && !has_darks ? "darks"
                                                                   : NULL;
    if (!has_flats && !has_darks) {
        spec->minus_log = known->values == VALUES_LINE_INTEGRALS ? GIVEN_FALSE
                          : known->values == VALUES_TRANSMISSION ? GIVEN_TRUE
                                                                 : NOT_GIVEN;
    }
    return !missing ||
           FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, missing,
                   "The input holds the raw frames of a scan, without the %s that its file has. "
                   "Give \"%s\", or run prepare on the file first and work on its output. To go "
                   "on without them, set \"minus_log\".",
                   missing, missing);
}

static void recall_pixels(Call *call, const Description *known, ScanSpec *spec) {
    const double *spacing = known->spacing_um;
    spec->earlier_binning = known->scan.binning;
    if (!(spacing[2] > 0)) {
        return;
    }
    spec->row_pitch = known->shape.ndim >= 3 ? spacing[1] / spacing[2] : 0;
    spec->pixel_size_um =
        isnan(spec->pixel_size_um) && !spec->beam.has_cone ? spacing[2] : spec->pixel_size_um;
    if (known->scan.is_per_cm && !spec->is_per_cm) {
        spec->is_per_cm = true;
        json_set_number(call->used, "pixel_size_um", spacing[2]);
    }
}

bool recall_scan(Call *call, ScanSpec *spec, Error *error) {
    const Description description = source_describe(&spec->frames);
    const ScanFacts *known = &description.scan;
    spec->is_checked = spec->frames.file || known->is_of_file;
    if (!known->is_known) {
        return true;
    }
    if (corrects_frames(call)) {
        if (!recall_values(known, spec, error)) {
            return false;
        }
        if (known->lost & LOST_ALIGNMENT && !json_get(call->params, "shifts")) {
            return FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "shifts",
                           "The input holds a scan's frames as they were stored, without the flips "
                           "or the moves of the sample that its file states. Run prepare on the "
                           "file first and work on its output. To go on, give \"shifts\", which "
                           "may be \"none\".");
        }
        recall_pixels(call, &description, spec);
        if (known->is_whole && !json_get(call->params, "half_acquisition")) {
            spec->half_acquisition = GIVEN_FALSE;
            json_set(call->used, "half_acquisition", cJSON_CreateFalse());
        }
    }
    spec->angles_are_recalled =
        !spec->has_matrix && spec->angles.kind == ANGLES_NOT_GIVEN && known->angles.count > 0;
    return spec->has_matrix || (recall_angles(call, known, &spec->angles, error) &&
                                recall_center(call, known, &spec->center, error));
}
