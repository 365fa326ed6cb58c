// Rearranging a reader's array, and reading the rearranged array. A file is read forwards and in
// its own order of axes, and the rest is done in memory.

#include "lib/array/layout.h"
#include "lib/base/digest.h"
#include "lib/base/numbers.h"
#include "lib/base/parallel.h"
#include "lib/base/system.h"
#include "lib/format/format.h"

#include <stdlib.h>
#include <string.h>

static void note_in_view(Reader *reader, int64_t value) {
    reader->info.view = (reader->info.view + (uint64_t)value + 1) * 0x9e3779b97f4a7c15;
    reader->info.view ^= reader->info.view >> 29;
}

bool reader_pick_frames(Reader *reader, const int64_t *frames, int64_t count, Error *error) {
    if (!(reader->frames = allocate(count, sizeof *frames, error))) {
        return false;
    }
    reader->unpicked_view = reader->info.view;
    for (int64_t i = 0; i < count; i++) {
        reader->frames[i] = frames[i];
        note_in_view(reader, frames[i]);
    }
    reader->info.shape.dims[0] = count;
    return true;
}

void reader_cut(Reader *reader, int64_t count) {
    reader->info.shape.dims[0] = min64(reader->info.shape.dims[0], count);
}

int64_t reader_stored_frames(const Reader *reader) {
    return reader->raw.shape.dims[reader->axes[0]];
}

uint64_t reader_frame_identity(const Reader *reader, int64_t frame) {
    const ReaderInfo *info = &reader->info;
    const bool is_hdf5 = strcmp(info->format, "hdf5") == 0;
    if (info->shape.ndim != 3 || reader->axes[0] != 0 || reader->stamps.count == 0 ||
        !(is_hdf5 || reader->stamps.count == reader_stored_frames(reader))) {
        return 0;
    }
    const int64_t stored = reader->frames ? reader->frames[frame] : frame;
    const struct stat *file = &reader->stamps.items[is_hdf5 ? 0 : stored].status;
    const int64_t facts[] = {(int64_t)file->st_dev,
                             (int64_t)file->st_ino,
                             is_hdf5 ? stored : file->st_mtim.tv_sec,
                             is_hdf5 ? 0 : file->st_mtim.tv_nsec ^ file->st_size,
                             info->shape.dims[1],
                             info->shape.dims[2],
                             info->dtype};
    const uint64_t of_array =
        digest_bytes(DIGEST_START ^ (reader->frames ? reader->unpicked_view : info->view),
                     info->dataset, is_hdf5 ? strlen(info->dataset) : 0);
    return digest_bytes(of_array, facts, sizeof facts) | 1;
}

static void swap_axes(Reader *reader, int first, int second) {
    const int64_t length = reader->info.shape.dims[first];
    const int axis = reader->axes[first];
    reader->info.shape.dims[first] = reader->info.shape.dims[second];
    reader->axes[first] = reader->axes[second];
    reader->info.shape.dims[second] = length;
    reader->axes[second] = axis;
    note_in_view(reader, -2 - first);
    note_in_view(reader, -2 - second);
}

void reader_transpose(Reader *reader, int row_axis) {
    reader->info.is_transposed = true;
    swap_axes(reader, row_axis, reader->info.shape.ndim - 1);
}

void reader_set_order(Reader *reader, FrameOrder order) {
    reader->info.order = order;
}

void reader_swap_leading_axes(Reader *reader) {
    reader->info.places = NULL;
    reader->info.named_angles[0] = reader->info.named_angles[1] = 0;
    reader->info.unevenness[0] = '\0';
    swap_axes(reader, 0, 1);
}

Calibration calibration_of_range(DType dtype, const double range[2]) {
    return (dtype == DTYPE_UINT8 || dtype == DTYPE_UINT16) && range[0] < range[1]
               ? (Calibration){range[0], (range[1] - range[0]) / dtype_greatest(dtype)}
               : (Calibration){0};
}

DType reader_stored_dtype(const Reader *reader) {
    DType dtype = DTYPE_FLOAT32;
    stored_type_dtype(reader->raw.stored, &dtype);
    return dtype;
}

bool reader_interpret(Reader *reader, Error *error) {
    if (reader->ambiguity) {
        return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                    "%s %s, so its numbers may not be the measured values. If they are, add "
                    "\"raw\": true to the source.",
                    reader->info.path.text, reader->ambiguity);
    }
    reader->is_calibrated = reader->calibration.slope != 0;
    if (reader->is_calibrated) {
        reader->info.dtype = DTYPE_FLOAT32;
        reader->info.range[0] = reader->info.range[1] = 0;
        note_in_view(reader, -MAX_DIMS - 2);
    }
    // TIFF names the corner at which the stored pixels start. From 5 on, stored rows are columns.
    static const bool FLIPS[][2] = {{0, 0}, {0, 1}, {1, 1}, {1, 0}, {0, 0}, {1, 0}, {1, 1}, {0, 1}};
    if (reader->orientation > 1) {
        memcpy(reader->is_flipped + reader->info.shape.ndim - 2, FLIPS[reader->orientation - 1],
               sizeof *FLIPS);
        note_in_view(reader, -MAX_DIMS - 3);
    }
    if (reader->orientation > 4) {
        swap_axes(reader, reader->info.shape.ndim - 2, reader->info.shape.ndim - 1);
    }
    return true;
}

typedef struct {
    Calibration calibration;
    DType dtype;
    const void *integers;
    float *values;
} Calibrating;

static bool calibrate(void *context, int64_t first, int64_t end, Error *error) {
    (void)error;
    const Calibrating *work = context;
    for (int64_t i = first; i < end; i++) {
        const double integer = dtype_value(work->dtype, work->integers, i);
        work->values[i] = (float)(work->calibration.offset + work->calibration.slope * integer);
    }
    return true;
}

static bool read_values(const Reader *reader, Cursor *cursor, const Box *box, void *dense,
                        Error *error) {
    if (!reader->is_calibrated) {
        return reader->read(reader, cursor, box, dense, error);
    }
    const DType dtype = reader_stored_dtype(reader);
    void *integers = allocate_pages(box_count(box) * dtype_size(dtype), error);
    const bool ok =
        integers && reader->read(reader, cursor, box, integers, error) &&
        parallel_for(box_count(box), 256 * KIB, calibrate,
                     &(Calibrating){reader->calibration, dtype, integers, dense}, error);
    free(integers);
    return ok;
}

static bool read_arranged(const Reader *reader, Cursor *cursor, const Box *box, void *dense,
                          Error *error) {
    Box stored = {.ndim = box->ndim};
    Box turn = {.ndim = box->ndim};
    bool rearranged = false;
    for (int axis = 0; axis < box->ndim; axis++) {
        Range range = box->ranges[axis];
        if (reader->is_flipped[reader->axes[axis]]) {
            range = range_narrow(
                (Range){reader->info.shape.dims[axis] - 1, -1, reader->info.shape.dims[axis]},
                range);
        }
        turn.ranges[axis] =
            range.step < 0 ? (Range){range.count - 1, -1, range.count} : range_of(0, range.count);
        stored.ranges[reader->axes[axis]] = range_narrow(range, turn.ranges[axis]);
        rearranged = rearranged || range.step < 0 || reader->axes[axis] != axis;
    }
    if (!rearranged) {
        return read_values(reader, cursor, &stored, dense, error);
    }
    void *as_stored = allocate_pages(box_count(box) * dtype_size(reader->info.dtype), error);
    bool ok = as_stored && read_values(reader, cursor, &stored, as_stored, error);
    if (ok) {
        const Shape shape = box_shape(&stored);
        const Layout as_read = layout_dense(&shape);
        Layout layout = {.shape = box_shape(box)};
        for (int axis = 0; axis < box->ndim; axis++) {
            layout.strides[axis] = as_read.strides[reader->axes[axis]];
        }
        layout = layout_box(&layout, &turn);
        layout_gather(dense, as_stored, &layout, dtype_size(reader->info.dtype));
    }
    free(as_stored);
    return ok;
}

// The longest run of evenly spaced frames at the start of `picks`.
static Range leading_run(const int64_t *frames, Range picks) {
    Range run = range_of(frames[picks.start], 1);
    const int64_t step = picks.count > 1 ? frames[picks.start + picks.step] - run.start : 0;
    while (step != 0 && run.count < picks.count &&
           frames[picks.start + run.count * picks.step] == run.start + run.count * step) {
        run.step = step;
        run.count++;
    }
    return run;
}

bool reader_read_next(const Reader *reader, Cursor *cursor, const Box *box, void *dense,
                      Error *error) {
    if (box_count(box) == 0) {
        return true;
    }
    if (!reader->frames) {
        return read_arranged(reader, cursor, box, dense, error);
    }
    Box part = *box;
    const Range picks = box->ranges[0];
    const int64_t frame_bytes = box_count(box) / picks.count * dtype_size(reader->info.dtype);
    for (int64_t done = 0; done < picks.count; done += part.ranges[0].count) {
        part.ranges[0] =
            leading_run(reader->frames, range_narrow(picks, range_of(done, picks.count - done)));
        if (!read_arranged(reader, cursor, &part, (char *)dense + done * frame_bytes, error)) {
            return false;
        }
    }
    return true;
}

bool reader_read(const Reader *reader, const Box *box, void *dense, Error *error) {
    return reader_read_next(reader, NULL, box, dense, error);
}

bool reader_bands_are_sequential(const Reader *reader, const Shape *part) {
    bool is_within_chunk = false;
    for (int axis = 0; axis < reader->chunk.ndim; axis++) {
        if (is_within_chunk && part->dims[axis] < reader->info.shape.dims[axis]) {
            return false;
        }
        is_within_chunk = is_within_chunk || reader->chunk.dims[axis] > 1;
    }
    return true;
}
