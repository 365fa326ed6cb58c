#include "lib/io/unpack.h"

#include "lib/base/layout.h"
#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <stdlib.h>

bool file_is_packed(const FileArray *file, const Box *box) {
    Box within;
    return file->grain.ndim > 0 && box_count(box) > 0 &&
           !(file->unpacked && box_locate(&file->unpacked_box, box, &within));
}

// The box in cells, each of which takes its elements from one grain. Where the steps are not 1 or
// the frames are picked, a cell may reach into the next grain too.
typedef struct {
    Shape grid;
    int64_t sides[MAX_DIMS], phases[MAX_DIMS];
} Cells;

static Cells cells_of(const FileArray *file, const Box *box) {
    Cells cells = {.grid.ndim = box->ndim};
    for (int axis = 0; axis < box->ndim; axis++) {
        const Range range = box->ranges[axis];
        const int64_t grain = file->grain.dims[file->axes[axis]];
        const int64_t start = axis == 0 && file->frames ? file->frames[range.start] : range.start;
        cells.sides[axis] = divide_up(grain, llabs(range.step));
        cells.phases[axis] = range.step == 1 ? start % grain : 0;
        cells.grid.dims[axis] = divide_up(cells.phases[axis] + range.count, cells.sides[axis]);
    }
    return cells;
}

static Box elements_of(const Cells *cells, const Box *some, const Box *box) {
    Box part = {.ndim = box->ndim};
    for (int axis = 0; axis < box->ndim; axis++) {
        const int64_t start = some->ranges[axis].start * cells->sides[axis] - cells->phases[axis];
        const int64_t end = start + some->ranges[axis].count * cells->sides[axis];
        part.ranges[axis] =
            range_of(max64(start, 0), min64(end, box->ranges[axis].count) - max64(start, 0));
    }
    return part;
}

// Into `dense`, or else `scratch`.
static bool unpack(const FileArray *file, const Unpacking *unpacking, char *dense,
                   const RawArray *scratch, Error *error) {
    const Box *box = &unpacking->box;
    const Shape shape = box_shape(box);
    const Layout whole = layout_dense(&shape);
    const int64_t size = dtype_size(file->dtype);
    const Cells cells = cells_of(file, box);
    const int64_t grain_bytes = shape_count(&file->grain) * file->raw.stored.size;
    Pieces pieces = pieces_of(&cells.grid, unpacking->room / grain_bytes);
    void *block = allocate_pages(min64(pieces.most * grain_bytes, box_count(box) * size), error);
    bool ok = block != NULL;
    while (ok && pieces_next(&pieces)) {
        const Box part = elements_of(&cells, &pieces.box, box);
        const Box wanted = box_narrow(box, &part);
        const Layout place = layout_box(&whole, &part);
        const bool in_place = dense && layout_is_contiguous(&place);
        ok =
            monitor_step(&unpacking->monitor,
                         (double)pieces.first / (double)shape_count(&cells.grid), error) &&
            file_array_read(file, &wanted, in_place ? dense + place.offset * size : block, error) &&
            (dense || raw_array_write(scratch, &part, block, error));
        if (ok && dense && !in_place) {
            layout_scatter(dense, block, &place, size);
        }
    }
    free(block);
    return ok;
}

bool unpack_to_memory(const FileArray *file, const Unpacking *unpacking, void *dense,
                      Error *error) {
    return unpack(file, unpacking, dense, NULL, error);
}

bool unpack_to_scratch(FileArray *file, const Unpacking *unpacking, FileArray *scratch,
                       Error *error) {
    if (!unpack(file, unpacking, NULL, &scratch->raw, error)) {
        file_array_close(scratch);
        return false;
    }
    file_array_close(file->unpacked);
    file->unpacked = scratch;
    file->unpacked_box = unpacking->box;
    return true;
}
