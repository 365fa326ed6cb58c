#include "lib/scan/fields.h"

#include <math.h>
#include <string.h>

#define SAME_SERIES 1 // degrees

// The rows and columns of the scan's whole frames, and those that are selected.
typedef struct {
    int64_t height, width;
    Range rows, columns;
} Detector;

static Detector detector_of(const Source *frames) {
    const int last = frames->whole.ndim - 1;
    const Range *ranges = frames->selection.box.ranges;
    return last <= 1 ? (Detector){1, frames->whole.dims[last], range_of(0, 1), ranges[last]}
                     : (Detector){frames->whole.dims[last - 1], frames->whole.dims[last],
                                  ranges[last - 1], ranges[last]};
}

// Cuts an axis of the flats or darks as the scan's was cut, unless their own selection has.
static void follow_scan(Source *fields, int axis, int64_t length, Range range) {
    const int own = fields->selection.axes[axis];
    if (own != NEW_AXIS && fields->whole.dims[own] == length &&
        fields->selection.box.ranges[own].count == length &&
        fields->selection.box.ranges[own].step == 1) {
        selection_narrow(&fields->selection, axis, range);
    }
}

static bool fit_to_scan(const Projections *scan, Source *fields, Error *error) {
    const Shape given = source_shape(fields);
    const Shape wanted = source_shape(&scan->frames);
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
    const Shape cut = source_shape(fields);
    return (cut.dims[1] == wanted.dims[1] && cut.dims[2] == wanted.dims[2]) ||
           FAIL_AT(error, ERROR_SHAPE_MISMATCH, fields->field,
                   "The %s have the shape %s, which does not go with frames of %s. They must have "
                   "the scan's rows and columns.",
                   fields->field, shape_text(&given).text,
                   shape_text(&(Shape){2, {detector.height, detector.width}}).text);
}

static const char *dataset_for(const ScanParts *parts, FrameKey kind) {
    return kind == KEY_FLAT ? parts->flats.text : parts->darks.text;
}

// A file of flats may be a whole scan's, with other frames in it.
static bool open_given(Plan *plan, const FieldSpec *given, FrameKey kind, Source *frames,
                       Error *error) {
    const char *field = given->source.field;
    FrameKeys keys;
    Picks stored = {0};
    *frames = given->source;
    frames_put_first(frames);
    if (!frames->file || frames->whole.ndim == 0 ||
        frames->selection.box.ranges[0].count < frames->whole.dims[0]) {
        return true;
    }
    const ScanParts layout = scan_parts_find(frames->file);
    if (dataset_for(&layout, kind)[0] && !given->names_dataset) {
        PLAN_WARN(plan,
                  "The %s were read from %.200s, though their file also has %.200s. Set "
                  "\"dataset\" to be sure.",
                  field, reader_info(frames->file)->dataset, dataset_for(&layout, kind));
    }
    if (!frames_read_keys(plan, frames, &layout, &keys, error) ||
        (keys.values && !frames_keep(plan, frames, keys, kind, &stored, error))) {
        return false;
    }
    for (int64_t i = 1; keys.values && i < keys.count && stored.count == 0; i++) {
        if (keys.values[i] != keys.values[0]) {
            return FAIL_AT(error, ERROR_NO_SIGNAL, field,
                           "The image_key of %.300s marks frames of several kinds, but no %s. Pick "
                           "them with \"select\".",
                           reader_info(frames->file)->path.text, field);
        }
    }
    return true;
}

// Leaves `frames->field` NULL if there are none.
static bool open_found(Plan *plan, const Projections *scan, const char *field, FrameKey kind,
                       Source *frames, Picks *stored, Error *error) {
    const Reader *file = scan->frames.file;
    const char *dataset = dataset_for(&scan->parts, kind);
    *frames = (Source){0};
    if (!dataset[0] && !scan->keys.values) {
        return true;
    }
    if (!plan_open_dataset(plan, file, dataset[0] ? dataset : reader_info(file)->dataset, field,
                           frames, error)) {
        return false;
    }
    frames_put_first(frames);
    if (!dataset[0] && !frames_keep(plan, frames, scan->keys, kind, stored, error)) {
        return false;
    }
    if (dataset[0] ? shape_count(&frames->whole) == 0 : stored->count == 0) {
        *frames = (Source){0}; // detectors leave empty placeholders
    }
    return true;
}

static bool open_frames(Plan *plan, const FieldSpec *given, const Projections *scan, FrameKey kind,
                        Source *frames, Picks *stored, Error *error) {
    const char *field = kind == KEY_FLAT ? "flats" : "darks";
    *stored = (Picks){0};
    return (given->source.field ? open_given(plan, given, kind, frames, error)
                                : open_found(plan, scan, field, kind, frames, stored, error)) &&
           (!frames->field ||
            (source_expect(frames, 1, 3, "one frame or a stack of frames", error) &&
             fit_to_scan(scan, frames, error) &&
             frames_check_count(frames, source_shape(frames).dims[0], error) &&
             frames_check_count(&scan->frames, source_shape(&scan->frames).dims[0], error)));
}

// A series ends at the next projection. It stands at the mean of its frames' places.
static void time_by_keys(const Projections *scan, Picks flats, double *times) {
    for (int64_t first = 0, end = 0; first < flats.count; first = end) {
        double sum = 0;
        for (int64_t frame = flats.indices[first];
             end < flats.count && scan->keys.values[frame] != KEY_PROJECTION; frame++) {
            if (frame == flats.indices[end]) {
                sum += (double)flats.indices[end++];
            }
        }
        for (int64_t i = first; i < end; i++) {
            times[i] = sum / (double)(end - first);
        }
    }
}

static const double *read_list(Plan *plan, const Projections *scan, const char *dataset,
                               int64_t count) {
    Source input;
    Error unused;
    return dataset[0] &&
                   plan_open_dataset(plan, scan->frames.file, dataset, "flats", &input, &unused) &&
                   shape_count(&input.whole) == count
               ? plan_read_numbers(plan, &input, &unused)
               : NULL;
}

// A series of flats stands at the view with the nearest angle. If those views are out of order, as
// when the stage turned back for the last flats, all flats stay one series.
static void time_by_angles(Plan *plan, const Projections *scan, int64_t count, double *times) {
    const double *own = read_list(plan, scan, scan->parts.flat_angles.text, count);
    const double *views =
        own ? read_list(plan, scan, scan->parts.angles.text, scan->stored_count) : NULL;
    const double span = views ? fabs(views[scan->stored_count - 1] - views[0]) : 0;
    const double tolerance = span < 2 * M_PI + 0.1 ? SAME_SERIES * M_PI / 180 : SAME_SERIES;
    for (int64_t i = 0; views && i < count; i++) {
        if (i > 0 && !(fabs(own[i] - own[i - 1]) > tolerance)) {
            times[i] = times[i - 1];
            continue;
        }
        int64_t nearest = 0;
        for (int64_t view = 1; view < scan->stored_count; view++) {
            nearest = fabs(views[view] - own[i]) < fabs(views[nearest] - own[i]) ? view : nearest;
        }
        times[i] = (double)nearest;
        if (i > 0 && times[i] < times[i - 1]) {
            memset(times, 0, (size_t)count * sizeof *times);
            return;
        }
    }
}

static bool is_layouts_own(const Projections *scan, const Source *flats) {
    const Range frames = flats->selection.box.ranges[0];
    return flats->file && scan->frames.file && flats->selection.axes[0] == 0 && frames.step == 1 &&
           frames.count == flats->whole.dims[0] &&
           strcmp(reader_info(flats->file)->path.text, reader_info(scan->frames.file)->path.text) ==
               0 &&
           strcmp(reader_info(flats->file)->dataset, scan->parts.flats.text) == 0;
}

static bool read_times(Plan *plan, FlatTiming timing, const Projections *scan, Picks stored,
                       FieldFrames *fields, Error *error) {
    const int64_t count = source_shape(&fields->flats).dims[0];
    const int64_t views = source_shape(&scan->frames).dims[0];
    double *times = plan_allocate(plan, count + views, sizeof *times, error);
    if (!times) {
        return false;
    }
    fields->flat_times = times;
    fields->view_times = times + count;
    for (int64_t view = 0; view < views; view++) {
        times[count + view] =
            (double)(scan->stored ? scan->stored[view]
                                  : scan->selected.start + view * scan->selected.step);
    }
    if (timing == FLATS_AT_ENDS) {
        for (int64_t i = count / 2; i < count; i++) {
            times[i] = (double)max64(scan->stored_count - 1, 1);
        }
    } else if (timing == FLATS_AS_TIMED && stored.count > 0) {
        time_by_keys(scan, stored, times);
    } else if (timing == FLATS_AS_TIMED && is_layouts_own(scan, &fields->flats)) {
        time_by_angles(plan, scan, count, times);
    }
    return true;
}

// The dataset's name, if the frames were found as one.
static const char *found_dataset(const FieldSpec *given, const Source *frames,
                                 const DatasetName *part) {
    return !given->source.field && frames->field && part->text[0]
               ? reader_info(frames->file)->dataset
               : NULL;
}

bool field_frames_open(Plan *plan, const ScanSpec *spec, const Projections *scan,
                       FieldFrames *fields, Error *error) {
    Picks flats;
    Picks darks;
    *fields = (FieldFrames){0};
    if (!open_frames(plan, &spec->flats, scan, KEY_FLAT, &fields->flats, &flats, error) ||
        !open_frames(plan, &spec->darks, scan, KEY_DARK, &fields->darks, &darks, error)) {
        return false;
    }
    fields->flats_dataset = found_dataset(&spec->flats, &fields->flats, &scan->parts.flats);
    fields->darks_dataset = found_dataset(&spec->darks, &fields->darks, &scan->parts.darks);
    return !fields->flats.field || read_times(plan, spec->flat_timing, scan, flats, fields, error);
}
