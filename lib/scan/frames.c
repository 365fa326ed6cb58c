#include "lib/scan/frames.h"

#include "lib/geometry/geometry.h"
#include "lib/scan/choice.h"

#include <inttypes.h>
#include <math.h>

#define MOST_FRAMES (2 * MOST_VIEWS)
#define NEARLY_HALF_TURN (0.9 * M_PI)

Shape shape_for_users(Shape shape, int row_axis, bool is_planar) {
    return is_planar ? (Shape){2, {shape.dims[row_axis == 0 ? 1 : 0], shape.dims[2]}} : shape;
}

bool check_side(const Source *source, int64_t side, Error *error) {
    return side <= LONGEST_SIDE ||
           FAIL_AT(error, ERROR_TOO_LARGE, source->field,
                   "\"%s\" has %" PRId64 " pixels along one side, and the limit is %d.",
                   source->field, side, LONGEST_SIDE);
}

void frames_transpose(Source *frames) {
    reader_transpose(frames->file, stores_rows_first(frames->file) ? 0 : frames->whole.ndim - 2);
    *frames = source_of_file(frames->field, frames->file);
}

void frames_put_first(Source *frames) {
    if (!frames->file || !stores_rows_first(frames->file)) {
        return;
    }
    reader_swap_leading_axes(frames->file);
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

Source frames_flipped(const Source *frames, Flips flips) {
    Source flipped = *frames;
    const int last = frames->whole.ndim - 1;
    for (int axis = last > 0 ? last - 1 : 0; axis <= last; axis++) {
        Range *range = &flipped.selection.box.ranges[axis];
        if (axis == last ? flips.columns : flips.rows) {
            *range =
                (Range){frames->whole.dims[axis] - 1 - range->start, -range->step, range->count};
        }
    }
    return flipped;
}

bool frames_check_count(const Source *frames, int64_t count, Error *error) {
    return count <= (int64_t)MOST_FRAMES ||
           FAIL_AT(error, ERROR_TOO_LARGE, frames->field,
                   "\"%s\" has %" PRId64 " frames, and the limit is %d.", frames->field, count,
                   MOST_FRAMES);
}

bool frames_read_keys(Plan *plan, const Source *frames, const ScanParts *parts, FrameKeys *keys,
                      Error *error) {
    Source input;
    *keys = (FrameKeys){0};
    if (!parts->image_key.text[0] || frames->selection.ndim < 2 || frames->selection.axes[0] != 0) {
        return true;
    }
    if (!frames_check_count(frames, frames->whole.dims[0], error) ||
        !plan_open_dataset(plan, frames->file, parts->image_key.text, frames->field, &input,
                           error)) {
        return false;
    }
    if (shape_count(&input.whole) != frames->whole.dims[0]) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, frames->field,
                       "The image_key %.200s has %" PRId64 " entries for %" PRId64
                       " frames, so projections cannot be told from flats. Pick the projections "
                       "with \"select\", and give \"angles\", \"flats\" and \"darks\".",
                       parts->image_key.text, shape_count(&input.whole), frames->whole.dims[0]);
    }
    *keys = (FrameKeys){plan_read_numbers(plan, &input, error), frames->whole.dims[0]};
    return keys->values != NULL;
}

bool frames_keep(Plan *plan, Source *frames, FrameKeys keys, FrameKey wanted, Picks *stored,
                 Error *error) {
    const Range selected = frames->selection.box.ranges[0];
    int64_t *kept = plan_allocate(plan, selected.count, sizeof *kept, error);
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
    return reader_pick_frames(frames->file, kept, stored->count, error);
}

static bool keep_projections(Plan *plan, const ScanSpec *spec, Projections *scan, Error *error) {
    Source *frames = &scan->frames;
    scan->stored_count = frames->whole.dims[0];
    scan->selected = frames->selection.box.ranges[0];
    if (!frames_read_keys(plan, frames, &scan->parts, &scan->keys, error)) {
        // A key that does not fit is ignored if the user has sorted the frames by hand.
        return spec->has_selection && (spec->has_matrix || spec->angles.kind != ANGLES_NOT_GIVEN);
    }
    Picks stored;
    if (!scan->keys.values) {
        return true;
    }
    if (!frames_keep(plan, frames, scan->keys, KEY_PROJECTION, &stored, error)) {
        return false;
    }
    scan->stored = stored.indices;
    return stored.count > 0 ||
           FAIL(error, ERROR_NO_SIGNAL,
                "The image_key marks none of the %" PRId64 " frames as a projection.",
                scan->selected.count);
}

// A keyed scan's angles may be one for each selected frame, each stored frame, or each projection.
static bool allow_keyed_angles(Plan *plan, const Projections *scan, AngleNeeds *needs,
                               Error *error) {
    const int64_t count = needs->count;
    int64_t *in_selection =
        plan_allocate(plan, 2 * count + scan->stored_count + 1, sizeof(int64_t), error);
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

static bool settle_by_step(Plan *plan, StatedRotation rotation, const AngleNeeds *needs,
                           Projections *scan, Error *error) {
    const double start = rotation.start + rotation.step * (double)scan->selected.start;
    const double stop = start + rotation.step * (double)(scan->selected.step * needs->count);
    if (rotation.count > 0 && rotation.count != (double)scan->stored_count &&
        plan->cut.frames == 0) {
        return FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "angles",
                       "The file has no list of angles. It says that %.0f views were to be taken, "
                       "and holds %" PRId64 ". If none is missing but at the end, set \"angles\" "
                       "to {\"start\": %.7g, \"stop\": %.7g}.",
                       rotation.count, scan->stored_count, start, stop);
    }
    const AngleSpec range = {ANGLES_AS_RANGE, UNIT_DEGREES,
                             .range = {start, stop, .count = needs->count}};
    const bool ok = angles_settle(plan, &range, needs, &scan->angles, error);
    scan->angles.source = FROM_FILE;
    return ok;
}

// A name is not enough. The file must tie the list to the frames, and the list must be of a turn.
static bool check_guess(Plan *plan, const Projections *scan, Error *error) {
    const char *dataset = scan->parts.angles.text;
    double least = INFINITY;
    double most = -INFINITY;
    for (int64_t i = 0; i < scan->angles.count; i++) {
        least = fmin(least, scan->angles.radians[i]);
        most = fmax(most, scan->angles.radians[i]);
    }
    const bool is_whole = scan->selected.count == scan->stored_count;
    if ((!is_whole || most - least > NEARLY_HALF_TURN) &&
        angles_go_with_frames(scan->frames.file, &scan->parts)) {
        PLAN_WARN(plan,
                  "The file names no rotation angles, so %.300s was taken for them. Give "
                  "\"angles\" if that is wrong.",
                  dataset);
        return true;
    }
    return FAIL_AT(
        error, ERROR_AMBIGUOUS_SCAN, "angles",
        "The file names no rotation angles, and only the name of %.200s suggests them. If it holds "
        "them, set \"angles\" to {\"file\": \"%.400s\", \"dataset\": \"%.200s\"}.",
        dataset, reader_info(scan->frames.file)->path.text, dataset);
}

// `period` is as in AngleNeeds.
static bool settle_angles(Plan *plan, const AngleSpec *spec, int64_t period, Projections *scan,
                          Error *error) {
    const char *dataset = scan->parts.angles.text;
    Source stored;
    AngleNeeds needs = {.count = source_shape(&scan->frames).dims[0], .period = period};
    if (scan->keys.values && scan->stored && !allow_keyed_angles(plan, scan, &needs, error)) {
        return false;
    }
    if (!scan->keys.values && !allow_whole_angle_list(plan, spec, &scan->frames, &needs, error)) {
        return false;
    }
    const StatedRotation rotation = stated_rotation(&scan->file);
    if (spec->kind == ANGLES_NOT_GIVEN && !isnan(rotation.step)) {
        if (!dataset[0] && !scan->stored && scan->selected.count == needs.count) {
            return settle_by_step(plan, rotation, &needs, scan, error);
        }
        needs.stated_span = fabs(rotation.step * (double)(scan->selected.step * needs.count));
    }
    if (spec->kind != ANGLES_NOT_GIVEN || !dataset[0]) {
        return angles_settle(plan, spec, &needs, &scan->angles, error);
    }
    if (!plan_open_dataset(plan, scan->frames.file, dataset, "angles", &stored, error)) {
        return false;
    }
    const bool is_table = period > 0 && stored.whole.ndim == 2 && stored.whole.dims[1] == period;
    if (is_table && !source_merge_leading_axes(&stored, error)) {
        return false;
    }
    const bool is_cut = scan->selected.count != scan->stored_count || scan->selected.step != 1;
    const bool follows = stored.whole.ndim == 1 && stored.whole.dims[0] == scan->stored_count;
    if (is_cut && follows) {
        selection_narrow(&stored.selection, 0, scan->angle_selection = scan->selected);
    } else if (is_cut) {
        needs.picks[0] = (Picks){0};
    }
    needs.stored = &stored;
    scan->angles_dataset =
        !is_table && (follows || !is_cut) ? reader_info(stored.file)->dataset : NULL;
    const bool ok = angles_settle(plan, spec, &needs, &scan->angles, error);
    return scan->parts.angles_are_guessed && ok ? check_guess(plan, scan, error) : ok;
}

// Frames beside a scanner's header are of a cone, and must not pass for those of a parallel beam.
static bool heed_scanner(Plan *plan, const ScanSpec *spec, Error *error) {
    const ScannerRecord *scanner = reader_scanner(spec->frames.file);
    const char *unread = reader_info(spec->frames.file)->unread_header.text;
    const bool is_settled = spec->beam.has_cone || spec->beam.is_parallel || spec->has_matrix;
    if (scanner && scanner->caution[0]) {
        PLAN_WARN(plan, "%s", scanner->caution);
    }
    if (!unread[0] || is_settled) {
        return true;
    }
    const ShortText cause = short_text(
        "The scanner's header %.100s lies beside these files, and was not read.", unread);
    const char *remedy =
        "Name it or its folder as the input, or give \"cone\", \"angles\" and \"flats\".";
    if (!spec->is_checked || spec->only_warns) {
        PLAN_WARN(plan, "%s %s", cause.text, remedy);
        return true;
    }
    return FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "cone", "%s %s", cause.text, remedy);
}

bool projections_open(Plan *plan, const ScanSpec *spec, Projections *scan, Error *error) {
    *scan = (Projections){.frames = spec->frames};
    Source *frames = &scan->frames;
    if (!source_expect(frames, spec->has_matrix ? 1 : 2, 3,
                       "(angle, column) or (angle, row, column)", error)) {
        return false;
    }
    frames_put_first(frames);
    if (frames->file) {
        if (!heed_scanner(plan, spec, error)) {
            return false;
        }
        scan->parts = scan_parts_find(frames->file);
        scan->file = scan_file_of(frames->file, &scan->parts, plan->parser);
        scan->flips = stated_flips(&scan->file);
        if (scan->flips.turn_deg != 0 && !spec->views) {
            return FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "views",
                           "The file's transformations turn the detector by %.4g degrees, and only "
                           "flips can be undone. If the rotation axis is upright in the frames "
                           "all the same, give \"views\": \":\".",
                           scan->flips.turn_deg);
        }
        scan->flips.rows = scan->flips.rows && frames->whole.ndim > 2;
        *frames = frames_flipped(frames, scan->flips);
    }
    if (!check_chosen_frames(spec, frames, &scan->parts, error) ||
        !keep_projections(plan, spec, scan, error)) {
        return BLAME(error, frames->field);
    }
    if (frames->selection.ndim == 1) {
        selection_insert_axis(&frames->selection, 0);
    }
    scan->is_planar = frames->selection.ndim == 2;
    if (scan->is_planar) {
        selection_insert_axis(&frames->selection, 1);
    }
    const Shape shape = source_shape(frames);
    return check_side(frames, max64(shape.dims[1], spec->has_matrix ? 0 : shape.dims[2]), error) &&
           (spec->has_matrix ||
            settle_angles(plan, &spec->angles, spec->angle_period, scan, error));
}
