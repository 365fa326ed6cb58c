#include "lib/live/progress.h"

#include "lib/facility/acquisition.h"
#include "lib/geometry/geometry.h"
#include "lib/scan/layout.h"

#include <math.h>
#include <string.h>

// Reads a list with a value for each frame, which may lag behind the frames.
static const double *read_list(Plan *plan, const Reader *frames, const DatasetName *name,
                               ScanProgress *progress, Error *error) {
    Source list;
    if (!plan_open_dataset(plan, frames, name->text, "input", &list, error)) {
        return NULL;
    }
    progress->frames = min64(progress->frames, list.whole.ndim > 0 ? list.whole.dims[0] : 0);
    progress->planned_frames = max64(progress->planned_frames, reader_info(list.file)->planned);
    double *values = plan_allocate(plan, progress->frames + 1, sizeof *values, error);
    Box box = box_all(&list.whole);
    for (int axis = 0; axis < box.ndim; axis++) {
        box.ranges[axis] =
            range_of(0, axis == 0 ? progress->frames : min64(list.whole.dims[axis], 1));
    }
    if (!values || (progress->frames > 0 && !reader_read(list.file, &box, values, error))) {
        return NULL;
    }
    dtype_widen(list.dtype, values, progress->frames);
    return values;
}

// A list may be there at its full length before it is filled.
static bool count_angles(Plan *plan, const Reader *frames, const DatasetName *name,
                         ScanProgress *progress, Error *error) {
    const double *angles = read_list(plan, frames, name, progress, error);
    while (angles && progress->frames > 1 && !(fabs(angles[progress->frames - 1]) > 0)) {
        progress->frames--;
    }
    return angles != NULL;
}

static bool check_source(const Source *frames, Error *error) {
    const Selection *selection = &frames->selection;
    const Range selected = selection->box.ranges[0];
    return (frames->whole.ndim == 3 && selection->ndim == 3 && selected.step == 1 &&
            selected.count == frames->whole.dims[0] && !stores_rows_first(frames->file)) ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "follow",
                   "Only an array (frame, row, column) can be followed, and \"select\" may crop "
                   "only its rows and columns. Pick views with \"views\", and rows with \"rows\".");
}

bool scan_progress(Plan *plan, const ScanSpec *spec, ScanProgress *progress, Error *error) {
    const Reader *file = spec->frames.file;
    const ReaderInfo *info = reader_info(file);
    if (!check_source(&spec->frames, error)) {
        return false;
    }
    const ScanParts parts = scan_parts_find(file);
    const ScanFile stating = scan_file_of(file, &parts, plan->parser);
    const StatedRotation rotation = stated_rotation(&stating);
    const AngleSpec *given = &spec->angles;
    const bool is_hdf5 = strcmp(info->format, "hdf5") == 0;
    const bool is_listed = given->kind == ANGLES_NOT_GIVEN && parts.angles.text[0];
    *progress = (ScanProgress){info->is_growing || (!is_hdf5 && reader_files(file)->too_fresh),
                               path_is_series(&info->path),
                               parts.image_key.text[0],
                               .has_flats = parts.flats.text[0] || parts.image_key.text[0] ||
                                            spec->flats.source.field || spec->flats.has_level,
                               .stored = info->shape.dims[0],
                               .frames = info->shape.dims[0],
                               .planned_frames = info->planned,
                               .planned_views = given->values        ? given->count
                                                : given->range.count ? given->range.count
                                                : rotation.count > 0 && rotation.count <= MOST_VIEWS
                                                    ? (int64_t)rotation.count
                                                    : 0};
    if (info->is_growing && is_listed &&
        !count_angles(plan, file, &parts.angles, progress, error)) {
        return false;
    }
    const double *keys =
        progress->has_keys ? read_list(plan, file, &parts.image_key, progress, error) : NULL;
    for (int64_t frame = 0; frame < progress->frames; frame++) {
        progress->views += !keys || keys[frame] == KEY_PROJECTION;
    }
    if (!progress->has_keys && progress->planned_views == 0 &&
        progress->planned_frames <= MOST_VIEWS) {
        progress->planned_views = progress->planned_frames;
    }
    progress->has_angles = given->kind == ANGLES_NOT_GIVEN ? is_listed || !isnan(rotation.step)
                                                           : progress->planned_views > 0;
    return keys || !progress->has_keys;
}

bool scan_is_complete(const ScanProgress *progress, int64_t more) {
    return progress->has_keys && progress->planned_frames > 0
               ? progress->frames + more >= progress->planned_frames
               : progress->planned_views > 0 && progress->views + more >= progress->planned_views;
}

void scan_apply_cut(Plan *plan, ScanSpec *spec, ScanCut cut) {
    Source *frames = &spec->frames;
    plan->cut = cut;
    if (cut.frames > 0 && cut.frames < frames->whole.dims[0]) {
        reader_cut(frames->file, cut.frames);
        frames->whole.dims[0] = cut.frames;
        frames->selection.box.ranges[0] = range_of(0, cut.frames);
    }
}
