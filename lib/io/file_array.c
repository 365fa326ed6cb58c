// Reading a FileArray. Files are read forwards and in their own order of axes; memory does the
// rest.

#include "lib/io/file_array.h"

#include "lib/base/layout.h"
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

void file_array_swap_leading_axes(FileArray *file) {
    const int64_t length = file->shape.dims[0];
    const int axis = file->axes[0];
    file->shape.dims[0] = file->shape.dims[1];
    file->axes[0] = file->axes[1];
    file->shape.dims[1] = length;
    file->axes[1] = axis;
    note_in_view(file, -2);
}

bool file_array_read_raw(const FileArray *file, const Box *box, void *dense, Error *error) {
    return raw_array_read(&file->raw, box, dense, error);
}

static bool read_arranged(const FileArray *file, const Box *box, void *dense, Error *error) {
    Box stored = {.ndim = box->ndim};
    Box turn = {.ndim = box->ndim};
    bool rearranged = false;
    for (int axis = 0; axis < box->ndim; axis++) {
        Range range = box->ranges[axis];
        turn.ranges[axis] =
            range.step < 0 ? (Range){range.count - 1, -1, range.count} : range_of(0, range.count);
        stored.ranges[file->axes[axis]] = range_narrow(range, turn.ranges[axis]);
        rearranged = rearranged || range.step < 0 || file->axes[axis] != axis;
    }
    if (!rearranged) {
        return file->read(file, box, dense, error);
    }
    void *as_stored = allocate_pages(box_count(box) * dtype_size(file->dtype), error);
    bool ok = as_stored && file->read(file, &stored, as_stored, error);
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
