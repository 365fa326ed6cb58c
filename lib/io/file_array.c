// Reading a FileArray. Files are read forwards and in their own order of axes; memory does the
// rest.

#include "lib/io/file_array.h"

#include "lib/base/layout.h"
#include "lib/base/numbers.h"
#include "lib/base/parallel.h"
#include "lib/base/system.h"
#include "lib/io/scratch.h"

#include <stdlib.h>
#include <string.h>

static void note_in_view(FileArray *file, int64_t value) {
    file->view = (file->view + (uint64_t)value + 1) * 0x9e3779b97f4a7c15;
    file->view ^= file->view >> 29;
}

bool file_array_pick_frames(FileArray *file, const int64_t *frames, int64_t count, Error *error) {
    if (!(file->frames = allocate(count, sizeof *frames, error))) {
        return false;
    }
    for (int64_t i = 0; i < count; i++) {
        file->frames[i] = frames[i];
        note_in_view(file, frames[i]);
    }
    file->shape.dims[0] = count;
    return true;
}

static void swap_axes(FileArray *file, int first) {
    const int64_t length = file->shape.dims[first];
    const int axis = file->axes[first];
    file->shape.dims[first] = file->shape.dims[first + 1];
    file->axes[first] = file->axes[first + 1];
    file->shape.dims[first + 1] = length;
    file->axes[first + 1] = axis;
    note_in_view(file, -2 - first);
}

void file_array_swap_leading_axes(FileArray *file) {
    swap_axes(file, 0);
}

Calibration calibration_of_range(DType dtype, const double range[2]) {
    return (dtype == DTYPE_UINT8 || dtype == DTYPE_UINT16) && range[0] < range[1]
               ? (Calibration){range[0], (range[1] - range[0]) / dtype_greatest(dtype)}
               : (Calibration){0};
}

DType file_array_stored_dtype(const FileArray *file) {
    DType dtype = DTYPE_FLOAT32;
    stored_type_dtype(file->raw.stored, &dtype);
    return dtype;
}

bool file_array_interpret(FileArray *file, Error *error) {
    if (file->ambiguity) {
        return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                    "%s %s, so its numbers may not be the measured values. If they are, add "
                    "\"raw\": true to the source.",
                    file->path.text, file->ambiguity);
    }
    file->is_calibrated = file->calibration.slope != 0;
    if (file->is_calibrated) {
        file->dtype = DTYPE_FLOAT32;
        note_in_view(file, -MAX_DIMS - 2);
    }
    // TIFF names the corner at which the stored pixels start. From 5 on, stored rows are columns.
    static const bool FLIPS[][2] = {{0, 0}, {0, 1}, {1, 1}, {1, 0}, {0, 0}, {1, 0}, {1, 1}, {0, 1}};
    if (file->orientation > 1) {
        memcpy(file->is_flipped + file->shape.ndim - 2, FLIPS[file->orientation - 1],
               sizeof *FLIPS);
        note_in_view(file, -MAX_DIMS - 3);
    }
    if (file->orientation > 4) {
        swap_axes(file, file->shape.ndim - 2);
    }
    return true;
}

bool file_array_read_raw(const FileArray *file, const Box *box, void *dense, Error *error) {
    return raw_array_read(&file->raw, box, dense, error);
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

static bool read_values(const FileArray *file, const Box *box, void *dense, Error *error) {
    if (!file->is_calibrated) {
        return file->read(file, box, dense, error);
    }
    const DType dtype = file_array_stored_dtype(file);
    void *integers = allocate_pages(box_count(box) * dtype_size(dtype), error);
    const bool ok = integers && file->read(file, box, integers, error) &&
                    parallel_for(box_count(box), 256 * KIB, calibrate,
                                 &(Calibrating){file->calibration, dtype, integers, dense}, error);
    free(integers);
    return ok;
}

static bool read_arranged(const FileArray *file, const Box *box, void *dense, Error *error) {
    Box stored = {.ndim = box->ndim};
    Box turn = {.ndim = box->ndim};
    bool rearranged = false;
    for (int axis = 0; axis < box->ndim; axis++) {
        Range range = box->ranges[axis];
        if (file->is_flipped[file->axes[axis]]) {
            range = range_narrow((Range){file->shape.dims[axis] - 1, -1, file->shape.dims[axis]},
                                 range);
        }
        turn.ranges[axis] =
            range.step < 0 ? (Range){range.count - 1, -1, range.count} : range_of(0, range.count);
        stored.ranges[file->axes[axis]] = range_narrow(range, turn.ranges[axis]);
        rearranged = rearranged || range.step < 0 || file->axes[axis] != axis;
    }
    if (!rearranged) {
        return read_values(file, &stored, dense, error);
    }
    void *as_stored = allocate_pages(box_count(box) * dtype_size(file->dtype), error);
    bool ok = as_stored && read_values(file, &stored, as_stored, error);
    if (ok) {
        const Shape shape = box_shape(&stored);
        const Layout as_read = layout_dense(&shape);
        Layout layout = {.shape = box_shape(box)};
        for (int axis = 0; axis < box->ndim; axis++) {
            layout.strides[axis] = as_read.strides[file->axes[axis]];
        }
        layout = layout_box(&layout, &turn);
        layout_gather(dense, as_stored, &layout, dtype_size(file->dtype));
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

bool file_array_locate_unpacked(const FileArray *file, const Box *box, Box *within) {
    return file->unpacked && box_locate(&file->unpacked_box, box, within) &&
           scratch_holds(&file->unpacked->raw, within);
}

bool file_array_read(const FileArray *file, const Box *box, void *dense, Error *error) {
    Box part = *box;
    if (box_count(box) == 0) {
        return true;
    }
    if (file_array_locate_unpacked(file, box, &part)) {
        return file_array_read(file->unpacked, &part, dense, error);
    }
    if (!file->frames) {
        return read_arranged(file, box, dense, error);
    }
    part = *box;
    const Range picks = box->ranges[0];
    const int64_t frame_bytes = box_count(box) / picks.count * dtype_size(file->dtype);
    for (int64_t done = 0; done < picks.count; done += part.ranges[0].count) {
        part.ranges[0] =
            leading_run(file->frames, range_narrow(picks, range_of(done, picks.count - done)));
        if (!read_arranged(file, &part, (char *)dense + done * frame_bytes, error)) {
            return false;
        }
    }
    return true;
}

bool file_array_bands_run_through(const FileArray *file, const Shape *part) {
    bool is_within_grain = false;
    for (int axis = 0; axis < file->grain.ndim; axis++) {
        if (is_within_grain && part->dims[axis] < file->shape.dims[axis]) {
            return false;
        }
        is_within_grain = is_within_grain || file->grain.dims[axis] > 1;
    }
    return true;
}

double *file_array_read_numbers(const FileArray *file, Error *error) {
    const Box all = box_all(&file->shape);
    const int64_t count = box_count(&all);
    void *elements = allocate(count, dtype_size(file->dtype), error);
    double *numbers = elements && file_array_read(file, &all, elements, error)
                          ? allocate(count, sizeof *numbers, error)
                          : NULL;
    for (int64_t i = 0; numbers && i < count; i++) {
        numbers[i] = dtype_value(file->dtype, elements, i);
    }
    free(elements);
    return numbers;
}
