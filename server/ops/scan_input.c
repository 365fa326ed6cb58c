#include "server/ops/scan_input.h"

#include <inttypes.h>

#define MOST_FRAMES (2 * MOST_VIEWS)

Shape shape_for_users(Shape shape, int row_axis, bool is_planar) {
    return is_planar ? (Shape){2, {shape.dims[row_axis == 0 ? 1 : 0], shape.dims[2]}} : shape;
}

void record_found(Call *call, const Input *found, const char *select) {
    cJSON *source = cJSON_CreateObject();
    json_set_text(source, "file", json_text(json_get(call->params, "input"), "file"));
    json_set_text(source, "dataset", reader_info(found->file)->dataset);
    if (select) {
        json_set_text(source, "select", select);
    }
    json_set(call->params, found->field, source);
}

void frames_put_first(Call *call, Input *frames) {
    if (!frames->file || !stores_rows_first(frames->file)) {
        return;
    }
    reader_swap_leading_axes(call_own_file(call, frames->file));
    frames->whole = reader_info(frames->file)->shape;
    Selection *selection = &frames->selection;
    const Range rows = selection->box.ranges[0];
    selection->box.ranges[0] = selection->box.ranges[1];
    selection->box.ranges[1] = rows;
    const bool keeps_both = selection->ndim > 1 && selection->axes[1] == 1;
    if (!keeps_both && selection->ndim > 0 && selection->axes[0] < 2) {
        selection->axes[0] = 1 - selection->axes[0];
    }
}

bool frames_check_count(const Input *frames, int64_t count, Error *error) {
    return count <= (int64_t)MOST_FRAMES ||
           FAIL_AT(error, ERROR_TOO_LARGE, frames->field,
                   "\"%s\" has %" PRId64 " frames, and the limit is %d.", frames->field, count,
                   MOST_FRAMES);
}

bool frames_read_keys(Call *call, const Input *frames, const ScanParts *layout, FrameKeys *keys,
                      Error *error) {
    Input input;
    *keys = (FrameKeys){0};
    if (!layout->image_key.text[0] || frames->selection.ndim < 2 ||
        frames->selection.axes[0] != 0) {
        return true;
    }
    if (!frames_check_count(frames, frames->whole.dims[0], error) ||
        !input_open_file(call, reader_info(frames->file)->path.text, layout->image_key.text,
                         frames->field, &input, error)) {
        return false;
    }
    if (shape_count(&input.whole) != frames->whole.dims[0]) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, frames->field,
                       "The image_key %.200s has %" PRId64 " entries for %" PRId64
                       " frames, so projections cannot be told from flats. Pick the projections "
                       "with \"select\", and give \"angles\", \"flats\" and \"darks\".",
                       layout->image_key.text, shape_count(&input.whole), frames->whole.dims[0]);
    }
    *keys = (FrameKeys){input_read_list(call, &input, error), frames->whole.dims[0]};
    return keys->values != NULL;
}

bool frames_keep(Call *call, Input *frames, FrameKeys keys, FrameKey wanted, Picks *stored,
                 Error *error) {
    const Range selected = frames->selection.box.ranges[0];
    int64_t *kept = call_allocate(call, selected.count, sizeof *kept, error);
    *stored = (Picks){kept, .from_count = keys.count};
    for (int64_t i = 0; kept && i < selected.count; i++) {
        const int64_t frame = selected.start + i * selected.step;
        if (keys.values[frame] == (double)wanted) {
            kept[stored->count++] = frame;
        }
    }
    if (stored->count == 0) {
        return kept != NULL;
    }
    frames->whole.dims[0] = stored->count;
    frames->selection.box.ranges[0] = range_of(0, stored->count);
    return reader_pick_frames(call_own_file(call, frames->file), kept, stored->count, error);
}

static bool keep_projections(Call *call, ScanInput *scan, Error *error) {
    Input *frames = &scan->frames;
    scan->stored_count = frames->whole.dims[0];
    scan->selected = frames->selection.box.ranges[0];
    if (!frames_read_keys(call, frames, &scan->layout, &scan->keys, error)) {
        const bool is_sorted_by_hand =
            (json_get(call->params, "matrix") || json_get(call->params, "angles")) &&
            json_get(json_get(call->params, "input"), "select");
        return is_sorted_by_hand;
    }
    Picks stored;
    if (!scan->keys.values) {
        return true;
    }
    if (!frames_keep(call, frames, scan->keys, KEY_PROJECTION, &stored, error)) {
        return false;
    }
    scan->stored = stored.indices;
    return stored.count > 0 ||
           FAIL(error, ERROR_NO_SIGNAL,
                "The image_key marks none of the %" PRId64 " frames as a projection.",
                scan->selected.count);
}

// A keyed scan's angles may be one for each selected frame, each stored frame, or each projection.
static bool allow_keyed_angles(Call *call, const ScanInput *scan, AngleNeeds *needs, Error *error) {
    const int64_t count = needs->count;
    int64_t *in_selection =
        call_allocate(call, 2 * count + scan->stored_count + 1, sizeof(int64_t), error);
    if (!in_selection) {
        return false;
    }
    int64_t *in_projections = in_selection + count;
    int64_t *projections_before = in_projections + count;
    for (int64_t i = 0; i < scan->stored_count; i++) {
        projections_before[i + 1] =
            projections_before[i] + (scan->keys.values[i] == KEY_PROJECTION);
    }
    for (int64_t view = 0; view < count; view++) {
        in_selection[view] = (scan->stored[view] - scan->selected.start) / scan->selected.step;
        in_projections[view] = projections_before[scan->stored[view]];
    }
    needs->picks[0] = (Picks){in_selection, count, scan->selected.count};
    needs->picks[1] = (Picks){scan->stored, count, scan->stored_count};
    needs->picks[2] = (Picks){in_projections, count, projections_before[scan->stored_count]};
    return true;
}

static bool read_angles(Call *call, const ScanInput *scan, Geometry *geometry, bool *assumed,
                        Error *error) {
    const Input *frames = &scan->frames;
    Input stored;
    AngleNeeds needs = {.count = input_shape(frames).dims[0]};
    if (scan->keys.values && scan->stored && !allow_keyed_angles(call, scan, &needs, error)) {
        return false;
    }
    if (json_get(call->params, "angles") || !scan->layout.angles.text[0]) {
        return geometry_read_angles(call, &needs, geometry, assumed, error);
    }
    if (!input_open_file(call, reader_info(frames->file)->path.text, scan->layout.angles.text,
                         "angles", &stored, error)) {
        return false;
    }
    const bool is_cut = scan->selected.count != scan->stored_count || scan->selected.step != 1;
    const bool follows = stored.whole.ndim == 1 && stored.whole.dims[0] == scan->stored_count;
    if (is_cut && follows) {
        selection_narrow(&stored.selection, 0, scan->selected);
    } else if (is_cut) {
        needs.picks[0] = (Picks){0};
    }
    needs.stored = &stored;
    if (!geometry_read_angles(call, &needs, geometry, assumed, error)) {
        return false;
    }
    if (scan->layout.angles_are_guessed) {
        call_warn(call,
                  "The file names no rotation angles, so %.300s was taken for them. Give "
                  "\"angles\" if that is wrong.",
                  scan->layout.angles.text);
    }
    if (follows || !is_cut) {
        record_found(call, &stored, is_cut ? range_text(scan->selected).text : NULL);
    }
    return true;
}

bool scan_input_open(Call *call, ScanInput *scan, Geometry *geometry, bool *angles_assumed,
                     Error *error) {
    *scan = (ScanInput){0};
    Input *frames = &scan->frames;
    const bool has_matrix = json_get(call->params, "matrix") != NULL; // which is the whole geometry
    if (!input_open(call, "input", frames, error) ||
        !input_expect(frames, has_matrix ? 1 : 2, 3, "(angle, column) or (angle, row, column)",
                      error)) {
        return BLAME(error, "input");
    }
    frames_put_first(call, frames);
    if (frames->file) {
        scan->layout = scan_parts_find(frames->file);
    }
    if (!keep_projections(call, scan, error)) {
        return BLAME(error, "input");
    }
    if (frames->selection.ndim == 1) {
        selection_insert_axis(&frames->selection, 0);
    }
    scan->is_planar = frames->selection.ndim == 2;
    if (scan->is_planar) {
        selection_insert_axis(&frames->selection, 1);
    }
    geometry->width = input_shape(frames).dims[2];
    if (has_matrix) {
        geometry->view_count = input_shape(frames).dims[0];
        return check_side(frames, input_shape(frames).dims[1], error);
    }
    return check_side(frames, max64(geometry->width, input_shape(frames).dims[1]), error) &&
           read_angles(call, scan, geometry, angles_assumed, error);
}
