#include "lib/scan/fields.h"

#include "lib/format/constant.h"
#include "lib/format/remote.h"
#include "lib/geometry/geometry.h"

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

static bool fit_to_scan(const Projections *scan, Flips flips, Source *fields, Error *error) {
    const Shape given = source_shape(fields);
    const Shape wanted = source_shape(&scan->frames);
    const Source upright = frames_flipped(&scan->frames, scan->flips);
    const Detector detector = detector_of(&upright);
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
    flips.rows = flips.rows && (fields->whole.ndim == 3 || is_frame);
    *fields = frames_flipped(fields, flips);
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

// Flats or darks that are being opened. `frames` has no field if there are none.
typedef struct {
    FrameKey kind;
    const char *field;
    Source frames;
    double level; // If this is not NAN, it stands in for the frames.
    ScanFile file;
    Picks stored;
} Opening;

// Detectors leave a dataset for frames that were not taken: empty, or one frame of zeros.
static bool is_placeholder(Plan *plan, const Reader *beside, const char *dataset) {
    Error unused;
    Reader *file = reader_open(plan->parser, reader_info(beside)->path.text, dataset, &unused);
    if (!file) {
        return false;
    }
    Source frames = source_of_file("", file);
    frames_put_first(&frames);
    const int64_t *dims = frames.whole.dims;
    bool is_blank = shape_count(&frames.whole) == 0 || reader_info(file)->unwritten >= 1;
    if (!is_blank && frames.whole.ndim == 3 && dims[0] == 1 && dims[2] <= LONGEST_SIDE) {
        const Source line = source_narrow(&frames, 1, range_of(dims[1] / 2, 1));
        const double *values = plan_read_numbers(plan, &line, &unused);
        is_blank = values != NULL;
        for (int64_t i = 0; is_blank && i < dims[2]; i++) {
            is_blank = values[i] == 0;
        }
    }
    reader_close(file);
    return is_blank;
}

static double stated_level(const ScanFile *file, FrameKey kind) {
    return kind == KEY_FLAT ? stated_flat_level(file) : stated_dark_level(file);
}

static bool open_dataset(Plan *plan, const Reader *beside, const char *dataset, Opening *self,
                         Error *error) {
    if (!plan_open_dataset(plan, beside, dataset, self->field, &self->frames, error)) {
        return false;
    }
    if (reader_info(beside)->is_transposed && self->frames.whole.ndim >= 2) {
        frames_transpose(&self->frames);
    }
    frames_put_first(&self->frames);
    self->file.frames = self->frames.file;
    return true;
}

// The source is the projections of a scan that keeps its flats and darks apart, if it has any.
static bool open_of_other_scan(Plan *plan, const ScanParts *parts, Opening *self, Error *error) {
    const Source named = self->frames;
    const char *dataset = dataset_for(parts, self->kind);
    const char *others = dataset_for(parts, self->kind == KEY_FLAT ? KEY_DARK : KEY_FLAT);
    if (dataset[0] && !is_placeholder(plan, named.file, dataset)) {
        if (!open_dataset(plan, named.file, dataset, self, error)) {
            return false;
        }
        // A `select` of rows and columns carries over.
        const Shape *whole = &self->frames.whole;
        if (whole->ndim == 3 && named.whole.ndim == 3 && whole->dims[1] == named.whole.dims[1] &&
            whole->dims[2] == named.whole.dims[2]) {
            self->frames.selection = named.selection;
            self->frames.selection.box.ranges[0] =
                range_of(0, named.selection.axes[0] == 0 ? whole->dims[0] : 1);
        }
        return true;
    }
    const double level = stated_level(&self->file, self->kind);
    self->level = level != 0 ? level : NAN;
    const bool is_scan =
        parts->angles.text[0] || (others[0] && !is_placeholder(plan, named.file, others));
    return !isnan(self->level) || !is_scan ||
           FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, self->field,
                   "%.300s is a scan that has no %s of its own. If its frames are the %s, add "
                   "\"dataset\": \"%.200s\".",
                   reader_info(named.file)->path.text, self->field, self->field,
                   reader_info(named.file)->dataset);
}

// A file of flats may be a whole scan's, with other frames in it.
static bool open_given(Plan *plan, const FieldSpec *given, Opening *self, Error *error) {
    Source *frames = &self->frames;
    FrameKeys keys;
    *frames = given->source;
    frames_put_first(frames);
    if (!frames->file || frames->whole.ndim == 0) {
        return true;
    }
    const ScanParts parts = scan_parts_find(frames->file);
    self->file = scan_file_of(frames->file, &parts, plan->parser);
    if (frames->selection.box.ranges[0].count < frames->whole.dims[0]) {
        return true;
    }
    if (!given->names_dataset && !parts.image_key.text[0]) {
        return open_of_other_scan(plan, &parts, self, error);
    }
    if (!frames_read_keys(plan, frames, &parts, &keys, error) ||
        (keys.values && !frames_keep(plan, frames, keys, self->kind, &self->stored, error))) {
        return false;
    }
    for (int64_t i = 1; keys.values && i < keys.count && self->stored.count == 0; i++) {
        if (keys.values[i] != keys.values[0]) {
            return FAIL_AT(error, ERROR_NO_SIGNAL, self->field,
                           "The image_key of %.300s marks frames of several kinds, but no %s. Pick "
                           "them with \"select\".",
                           reader_info(frames->file)->path.text, self->field);
        }
    }
    return true;
}

static bool open_found(Plan *plan, const Projections *scan, Opening *self, Error *error) {
    const Reader *file = scan->frames.file;
    const char *dataset = dataset_for(&scan->parts, self->kind);
    const double level = stated_level(&scan->file, self->kind);
    if (!isnan(level) && (dataset[0] ? is_placeholder(plan, file, dataset) : !scan->keys.values)) {
        self->level = level != 0 ? level : NAN;
        return true;
    }
    if (!dataset[0] && !scan->keys.values) {
        return true;
    }
    self->file = scan->file;
    if (!open_dataset(plan, file, dataset[0] ? dataset : reader_info(file)->dataset, self, error) ||
        (!dataset[0] &&
         !frames_keep(plan, &self->frames, scan->keys, self->kind, &self->stored, error))) {
        return false;
    }
    if (dataset[0] ? shape_count(&self->frames.whole) == 0 : self->stored.count == 0) {
        self->frames = (Source){0}; // detectors leave empty placeholders
    }
    return true;
}

static bool open_level(Plan *plan, const Projections *scan, Opening *self, Error *error) {
    Shape shape = source_shape(&scan->frames);
    shape.dims[0] = 1;
    Reader *constant = reader_of_constant((float)self->level, &shape, error);
    if (!plan_adopt_file(plan, constant, error)) {
        return false;
    }
    self->frames = source_of_file(self->field, constant);
    self->file = (ScanFile){0};
    return true;
}

static bool open_frames(Plan *plan, const FieldSpec *given, const Projections *scan, FrameKey kind,
                        Opening *self, Error *error) {
    *self = (Opening){kind, kind == KEY_FLAT ? "flats" : "darks",
                      .level = given->has_level ? given->level : NAN};
    Source *frames = &self->frames;
    if (!given->has_level && !(given->source.field ? open_given(plan, given, self, error)
                                                   : open_found(plan, scan, self, error))) {
        return false;
    }
    if (isnan(self->level) && !frames->field) {
        return true;
    }
    // Frames whose own file does not say are taken to come from the scan's detector as they are.
    const Flips own = given->source.field ? stated_flips(&self->file) : scan->flips;
    return (isnan(self->level)
                ? source_expect(frames, 1, 3, "one frame or a stack of frames", error) &&
                      fit_to_scan(scan, own.is_stated ? own : scan->flips, frames, error)
                : open_level(plan, scan, self, error)) &&
           frames_check_count(frames, source_shape(frames).dims[0], error) &&
           frames_check_count(&scan->frames, source_shape(&scan->frames).dims[0], error);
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
static const char *found_dataset(const FieldSpec *given, const Opening *opened,
                                 const DatasetName *part) {
    return !given->source.field && opened->frames.field && isnan(opened->level) && part->text[0]
               ? reader_info(opened->frames.file)->dataset
               : NULL;
}

bool field_frames_open(Plan *plan, const ScanSpec *spec, const Projections *scan,
                       FieldFrames *fields, Error *error) {
    Opening flats;
    Opening darks;
    *fields = (FieldFrames){0};
    if (!open_frames(plan, &spec->flats, scan, KEY_FLAT, &flats, error) ||
        !open_frames(plan, &spec->darks, scan, KEY_DARK, &darks, error)) {
        return false;
    }
    *fields = (FieldFrames){flats.frames,
                            darks.frames,
                            found_dataset(&spec->flats, &flats, &scan->parts.flats),
                            found_dataset(&spec->darks, &darks, &scan->parts.darks),
                            .flat_level = flats.level,
                            .dark_level = darks.level,
                            .flats_file = flats.file,
                            .stored_flats = flats.stored};
    // Another scan's keys say nothing of when this scan's views were taken.
    const Picks timed = spec->flats.source.field ? (Picks){0} : flats.stored;
    return !fields->flats.field || read_times(plan, spec->flat_timing, scan, timed, fields, error);
}
