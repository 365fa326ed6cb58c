// Reading the first two axes of an array as one, as the volumes and the views of a time series.

#include "lib/base/system.h"
#include "lib/format/format.h"

static bool read_merged(const Reader *reader, Cursor *cursor, const Box *box, void *dense,
                        Error *error) {
    const Reader *stored = reader->unmerged;
    const int64_t length = stored->info.shape.dims[1];
    const Range wanted = box->ranges[0];
    const int64_t bytes = box_count(box) / wanted.count * dtype_size(reader_stored_dtype(reader));
    Box part = {.ndim = box->ndim + 1};
    for (int axis = 1; axis < box->ndim; axis++) {
        part.ranges[axis + 1] = box->ranges[axis];
    }
    for (int64_t done = 0; done < wanted.count; done += part.ranges[1].count) {
        const int64_t first = wanted.start + done * wanted.step;
        const int64_t left = divide_up(length - first % length, wanted.step);
        part.ranges[0] = range_of(first / length, 1);
        part.ranges[1] = (Range){first % length, wanted.step, min64(left, wanted.count - done)};
        if (!stored->read(stored, cursor, &part, (char *)dense + done * bytes, error)) {
            return false;
        }
    }
    return true;
}

bool reader_merge_leading_axes(Reader *reader, Error *error) {
    Reader *stored = allocate(1, sizeof *stored, error);
    if (!stored) {
        return false;
    }
    *stored = *reader;
    const Shape *shape = &stored->info.shape;
    const Shape *chunk = &stored->chunk;
    reader->unmerged = stored;
    reader->read = read_merged;
    reader->info.shape = shape_merged(shape);
    reader->info.view = ~stored->info.view;
    for (int axis = 1; axis < reader->info.shape.ndim; axis++) {
        reader->axes[axis] = stored->axes[axis + 1] - 1;
        reader->is_flipped[axis] = stored->is_flipped[axis + 1];
    }
    if (chunk->ndim > 0) {
        reader->chunk = shape_merged(chunk);
        reader->chunk.dims[0] = min64(chunk->dims[1], shape->dims[1]);
        // Bands of a chunk that spans several frames would not follow each other in the file.
        reader->banding = chunk->dims[0] * chunk->dims[1] == 1 ? stored->banding : BANDS_NONE;
    }
    return true;
}
