#include "server/ops/scan.h"

#include "server/ops/scan_part.h"
#include "server/ops/stream.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define MOST_ROWS 8

// The longest run of evenly spaced views at the start of a list.
static Range leading_run(const int64_t *views, int count) {
    Range run = range_of(views[0], 1);
    if (count > 1 && llabs(views[1] - views[0]) == 1) {
        run.step = views[1] - views[0];
        while (run.count < count && views[run.count] == run.start + run.count * run.step) {
            run.count++;
        }
    }
    return run;
}

static bool read_profiles(Scan *scan, const Seams *seams, Range rows, float *values, Error *error) {
    for (int done = 0; done < seams_view_count(seams);) {
        const Range views = leading_run(seams->views + done, seams_view_count(seams) - done);
        if (!scan_read(scan, views, rows, values + done * rows.count * scan->geometry.width,
                       error)) {
            return false;
        }
        done += (int)views.count;
    }
    return true;
}

bool scan_check_angles(const Scan *scan, Error *error) {
    const Geometry *geometry = &scan->geometry;
    if (scan->angles_assumed && scan->frames.file) {
        warn_of_assumed_angles(scan->call, geometry);
    }
    for (int64_t i = 1; i < geometry->view_count; i++) {
        if (geometry->angles[i] != geometry->angles[0]) {
            return true;
        }
    }
    return geometry->view_count == 1 ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "angles",
                   "All %" PRId64 " views have the same angle. Give the true ones as \"angles\".",
                   geometry->view_count);
}

bool scan_find_center(Scan *scan, CenterEstimate *estimate, Error *error) {
    const Geometry *geometry = &scan->geometry;
    Seams seams;
    if (!scan_check_angles(scan, error) ||
        !seams_choose(geometry->angles, geometry->view_count, &seams, error)) {
        return false;
    }
    Range rows;
    if (!scan_telling_rows(scan, MOST_ROWS, false, &rows, error)) {
        return false;
    }
    const int64_t count = rows.count;
    float *values = call_allocate(scan->call, seams_view_count(&seams) * count * geometry->width,
                                  sizeof *values, error);
    if (!values || !read_profiles(scan, &seams, rows, values, error) ||
        !center_estimate(&(SeamProfiles){&seams, values, count, geometry->width}, estimate,
                         error)) {
        return false;
    }
    estimate->center = round(estimate->center * 100) / 100;
    estimate->confidence = round(estimate->confidence * 100) / 100;
    if (estimate->confidence < DOUBTFUL_CONFIDENCE) {
        call_warn(
            scan->call,
            "The centre %.2f is doubtful (confidence %.2f): opposite views match poorly or "
            "vaguely, or the scan has none. Check the angles and a slice, or give \"center\".",
            estimate->center, estimate->confidence);
    }
    return true;
}

static bool check_centers(const Scan *scan, Error *error) {
    const Geometry *geometry = &scan->geometry;
    const double last_column = (double)(geometry->width - 1);
    double least_room = INFINITY;
    for (int64_t row = 0; row < scan->rows.count; row++) {
        least_room =
            fmin(least_room, fmin(geometry->centers[row], last_column - geometry->centers[row]));
    }
    bool is_full = false;
    if (least_room < last_column / 4 && !json_get(scan->call->params, "half_acquisition") &&
        !is_full_turn(geometry->angles, geometry->view_count, &is_full, error)) {
        return false;
    }
    if (least_room < -0.5) {
        call_warn(scan->call, "The centre is off the detector, whose columns run from 0 to %.0f.",
                  last_column);
    } else if (is_full) {
        call_warn(
            scan->call,
            "This is a full turn with the axis near the detector's edge. If the sample reaches "
            "past that edge, the slices are wrong without \"half_acquisition\". Set it to true "
            "or false.");
    }
    return true;
}

static bool keep_slices_centers(Scan *scan, Error *error) {
    const Range slices = scan->slices;
    double *centers = call_allocate(scan->call, slices.count, sizeof *centers, error);
    for (int64_t i = 0; centers && i < slices.count; i++) {
        centers[i] = scan->geometry.centers[slices.start + i * slices.step];
    }
    scan->geometry.centers = centers;
    if (centers && cJSON_IsArray(json_get(scan->call->result, "center"))) {
        json_set(scan->call->result, "center", cJSON_CreateDoubleArray(centers, (int)slices.count));
    }
    return centers != NULL;
}

bool scan_settle_centers(Scan *scan, Error *error) {
    Call *call = scan->call;
    if (!json_get(call->params, "center") &&
        (scan->frames.file || param_flag(call->params, "half_acquisition", false))) {
        json_set_text(call->params, "center", "auto");
    }
    const double last_column = (double)(scan->geometry.width - 1);
    CenterEstimate estimate = {.center = last_column / 2};
    const bool automatic = json_text(call->params, "center") != NULL;
    // Preloading keeps the views for the search from being read twice.
    if (!(automatic ? (scan->is_dry || stream_preload(call, &scan->frames, error)) &&
                          scan_find_center(scan, &estimate, error)
                    : scan_check_angles(scan, error)) ||
        !geometry_read_centers(call, scan->volume_rows, scan->all_rows, estimate.center,
                               &scan->geometry, error) ||
        !keep_slices_centers(scan, error)) {
        return false;
    }
    if (automatic) {
        json_set_number(call->result, "confidence", estimate.confidence);
    }
    return check_centers(scan, error);
}
