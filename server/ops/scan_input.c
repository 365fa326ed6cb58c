#include "server/ops/scan_input.h"

#include <string.h>

Shape shape_for_users(Shape shape, int row_axis, bool is_planar) {
    return is_planar ? (Shape){2, {shape.dims[row_axis == 0 ? 1 : 0], shape.dims[2]}} : shape;
}

// Shows in the job's parameters what was found in the file.
static void record_found(Call *call, const Input *found, const char *select) {
    cJSON *source = cJSON_CreateObject();
    json_set_text(source, "file", json_text(json_get(call->params, "input"), "file"));
    json_set_text(source, "dataset", found->file->dataset);
    if (select) {
        json_set_text(source, "select", select);
    }
    json_set(call->params, found->field, source);
}

static bool read_angles(Call *call, const ScanInput *scan, Geometry *geometry, bool *assumed,
                        Error *error) {
    const Input *frames = &scan->frames;
    Input stored;
    AngleNeeds needs = {.count = input_shape(frames).dims[0]};
    if (json_get(call->params, "angles") || !scan->layout.angles[0]) {
        return geometry_read_angles(call, &needs, geometry, assumed, error);
    }
    if (!input_open_file(call, frames->file->path.text, scan->layout.angles, "angles", &stored,
                         error)) {
        return false;
    }
    const Range views = frames->selection.box.ranges[0];
    const bool is_cut = views.count != frames->whole.dims[0] || views.step != 1;
    if (is_cut && stored.whole.ndim == 1 && stored.whole.dims[0] == frames->whole.dims[0]) {
        selection_narrow(&stored.selection, 0, views);
    }
    needs.stored = &stored;
    if (!geometry_read_angles(call, &needs, geometry, assumed, error)) {
        return false;
    }
    record_found(call, &stored, is_cut ? range_text(stored.selection.box.ranges[0]).text : NULL);
    return true;
}

bool scan_input_open(Call *call, ScanInput *scan, Geometry *geometry, bool *angles_assumed,
                     Error *error) {
    Input *frames = &scan->frames;
    scan->layout = (ScanLayout){0};
    const bool has_matrix = json_get(call->params, "matrix") != NULL; // which is the whole geometry
    if (!input_open(call, "input", frames, error) ||
        !input_expect(frames, has_matrix ? 1 : 2, 3, "(angle, column) or (angle, row, column)",
                      error) ||
        (frames->file &&
         !scan_layout_find(frames->file, call->service->options.roots, &scan->layout, error))) {
        return BLAME(error, "input");
    }
    if (frames->selection.ndim == 1) {
        selection_insert_axis(&frames->selection, 0);
    }
    scan->is_planar = frames->selection.ndim == 2;
    if (scan->is_planar) {
        selection_insert_axis(&frames->selection, 1);
    }
    const bool is_sorted_by_hand = scan->layout.has_image_key &&
                                   (has_matrix || json_get(call->params, "angles")) &&
                                   input_shape(frames).dims[0] < frames->whole.dims[0];
    if (scan->layout.obstacle[0] && !is_sorted_by_hand) {
        return FAIL_AT(error, ERROR_UNREADABLE_FILE, "input", "%s", scan->layout.obstacle);
    }
    geometry->width = input_shape(frames).dims[2];
    if (has_matrix) {
        geometry->view_count = input_shape(frames).dims[0];
        return check_side(frames, input_shape(frames).dims[1], error);
    }
    return check_side(frames, max64(geometry->width, input_shape(frames).dims[1]), error) &&
           read_angles(call, scan, geometry, angles_assumed, error);
}

// The rows and columns of the scan's whole frames, and those that are selected.
typedef struct {
    int64_t height, width;
    Range rows, columns;
} Detector;

static Detector detector_of(const Input *frames) {
    const int last = frames->whole.ndim - 1;
    const Range *ranges = frames->selection.box.ranges;
    return last <= 1 ? (Detector){1, frames->whole.dims[last], range_of(0, 1), ranges[last]}
                     : (Detector){frames->whole.dims[last - 1], frames->whole.dims[last],
                                  ranges[last - 1], ranges[last]};
}

// Cuts an axis of the flats or darks as the scan's was cut, unless their own selection has.
static void follow_scan(Input *fields, int axis, int64_t length, Range range) {
    const int own = fields->selection.axes[axis];
    if (own != NEW_AXIS && fields->whole.dims[own] == length &&
        fields->selection.box.ranges[own].count == length &&
        fields->selection.box.ranges[own].step == 1) {
        selection_narrow(&fields->selection, axis, range);
    }
}

static bool fit_to_scan(const ScanInput *scan, Input *fields, Error *error) {
    const Shape given = input_shape(fields);
    const Shape wanted = input_shape(&scan->frames);
    const Detector detector = detector_of(&scan->frames);
    // Two axes are one whole frame, unless they can only be several frames of a single row.
    const bool is_frame = fields->whole.ndim == 3
                              ? fields->selection.axes[0] != 0
                              : given.ndim == 2 && given.dims[0] == detector.height;
    while (fields->selection.ndim < 3) {
        bool lacks_rows = fields->selection.ndim == 2 && wanted.dims[1] == 1 && !is_frame;
        selection_insert_axis(&fields->selection, lacks_rows ? 1 : 0);
    }
    follow_scan(fields, 1, detector.height, detector.rows);
    follow_scan(fields, 2, detector.width, detector.columns);
    const Shape cut = input_shape(fields);
    return (cut.dims[1] == wanted.dims[1] && cut.dims[2] == wanted.dims[2]) ||
           FAIL_AT(error, ERROR_SHAPE_MISMATCH, fields->field,
                   "The %s have the shape %s, which does not go with frames of %s. They must have "
                   "the scan's rows and columns.",
                   fields->field, shape_text(&given).text,
                   shape_text(&(Shape){2, {detector.height, detector.width}}).text);
}

bool scan_input_open_fields(Call *call, const ScanInput *scan, const char *field, Input *frames,
                            Error *error) {
    const char *found = strcmp(field, "flats") == 0 ? scan->layout.flats : scan->layout.darks;
    *frames = (Input){0};
    if (json_get(call->params, field)) {
        if (!input_open(call, field, frames, error)) {
            return false;
        }
    } else if (!found[0]) {
        return true;
    } else if (!input_open_file(call, scan->frames.file->path.text, found, field, frames, error)) {
        return false;
    } else if (shape_count(&frames->whole) == 0) { // detectors leave such placeholders
        *frames = (Input){0};
        return true;
    } else {
        record_found(call, frames, NULL);
    }
    return input_expect(frames, 1, 3, "one frame or a stack of frames", error) &&
           fit_to_scan(scan, frames, error);
}
