// How many frames of a dataset are whole while its writer goes on.

#include "lib/format/hdf5/internal.h"

#include "lib/base/heartbeat.h"
#include "lib/base/system.h"
#include "lib/format/growth.h"

#include <stdlib.h>

#define CHECKED_LAYERS 256 // of chunks, at the end of those that are written

int64_t hdf5_mapping_start(hid_t creation, size_t index) {
    hsize_t first[H5S_MAX_RANK] = {0};
    hsize_t last[H5S_MAX_RANK];
    hid_t target = H5Pget_virtual_vspace(creation, index);
    const bool ok = H5Sget_select_bounds(target, first, last) >= 0;
    hdf5_close(target);
    return ok ? (int64_t)first[0] : 0;
}

static bool source_is_whole(Reader *file, hid_t creation, size_t index, Error *error) {
    const Hdf5Traversal traversal = {.roots = file->roots};
    const hid_t dataset = hdf5_of(file)->dataset;
    Path path;
    char name[LONGEST_DATASET_NAME];
    return hdf5_find_virtual_source(&traversal, dataset, creation, index, &path, name, error) &&
           (!hdf5_has_swmr_writer(path.text) ||
            FAIL(error, ERROR_UNREADABLE_FILE, "%s is still being written.", path.text)) &&
           hdf5_check_virtual_source(&traversal, dataset, creation, index, error);
}

// A source counts once its writer has closed it.
static bool cut_virtual(Reader *file, hid_t creation, Error *error) {
    size_t count = 0;
    int64_t *frames = &file->info.shape.dims[0];
    H5Pget_virtual_count(creation, &count);
    file->info.planned = *frames;
    for (size_t i = 0; i < count; i++) {
        const int64_t start = hdf5_mapping_start(creation, i);
        if (start < *frames && !source_is_whole(file, creation, i, error)) {
            if (error->code == ERROR_OUTSIDE_DATA_ROOTS || start == 0) {
                return false;
            }
            *frames = start;
            file->info.is_growing = true;
        }
    }
    return true;
}

// A layer is the chunks that hold the same frames.
static bool has_layer(const Reader *file, const Shape *chunk, int64_t layer) {
    Box frames = box_all(&file->info.shape);
    frames.ranges[0] = range_of(layer * chunk->dims[0], 1);
    const Tiling tiling = {*chunk, .box = frames};
    bool is_there = true;
    heartbeat();
    for (int64_t i = 0; is_there && i < tiles_count(&tiling); i++) {
        const Shape origin = tile_at(&tiling, i).origin;
        hsize_t bytes = 0;
        is_there = H5Dget_chunk_storage_size(hdf5_of(file)->dataset, hdf5_dims(&origin).values,
                                             &bytes) >= 0 &&
                   bytes > 0;
    }
    return is_there;
}

// Gives the frames in a chunk.
static int64_t cut_to_chunks(Reader *file, hid_t creation) {
    Shape *shape = &file->info.shape;
    hsize_t sides[MAX_DIMS] = {0};
    hsize_t written = 0;
    Shape chunk = {.ndim = H5Pget_chunk(creation, MAX_DIMS, sides)};
    chunk.dims[0] = max64((int64_t)sides[0], 1);
    int64_t in_a_layer = 1;
    for (int axis = 1; axis < shape->ndim; axis++) {
        chunk.dims[axis] = max64((int64_t)sides[axis], 1);
        in_a_layer *= max64(divide_up(shape->dims[axis], chunk.dims[axis]), 1);
    }
    hid_t space = H5Dget_space(hdf5_of(file)->dataset);
    H5Dget_num_chunks(hdf5_of(file)->dataset, space, &written);
    hdf5_close(space);
    const int64_t most =
        min64((int64_t)written / in_a_layer, divide_up(shape->dims[0], chunk.dims[0]));
    int64_t layers = max64(most - CHECKED_LAYERS, 0);
    while (layers < most && has_layer(file, &chunk, layers)) {
        layers++;
    }
    shape->dims[0] = min64(shape->dims[0], layers * chunk.dims[0]);
    return chunk.dims[0];
}

// `share` is of the frame's height.
static bool row_is_written(const Reader *file, int64_t frame, double share, char *room) {
    Box row = box_all(&file->info.shape);
    row.ranges[0] = range_of(frame, 1);
    row.ranges[1] = range_of((int64_t)(share * (double)(row.ranges[1].count - 1)), 1);
    const int64_t bytes = box_count(&row) * dtype_size(file->info.dtype);
    const bool ok = file->read(file, NULL, &row, room, &(Error){0});
    int64_t zeros = 0;
    while (ok && zeros < bytes && room[zeros] == 0) {
        zeros++;
    }
    return ok && zeros < bytes;
}

// Storage may be there before its frames are, and then holds zeros. Frames are written in order and
// from their first row on.
static bool cut_off_zeros(Reader *file, Error *error) {
    int64_t *frames = &file->info.shape.dims[0];
    char *room = allocate(file->info.shape.dims[2], dtype_size(file->info.dtype), error);
    int64_t whole = 0;
    for (int64_t most = *frames, tried = most; room && whole < most;
         tried = (whole + most + 1) / 2) {
        heartbeat();
        const bool is_whole = row_is_written(file, tried - 1, 1, room) ||
                              (tried < *frames && row_is_written(file, tried, 0.5, room));
        whole = is_whole ? tried : whole;
        most = is_whole ? most : tried - 1;
    }
    *frames = whole;
    const bool ok = room != NULL;
    free(room);
    return ok;
}

bool hdf5_cut_to_whole_frames(Reader *file, hid_t creation, Error *error) {
    ReaderInfo *info = &file->info;
    const H5D_layout_t layout = H5Pget_layout(creation);
    if (!parser_growth()->is_allowed || (info->shape.ndim == 0 && layout != H5D_VIRTUAL)) {
        return true;
    }
    if (layout == H5D_VIRTUAL) {
        return (info->shape.ndim > 0 ||
                FAIL(error, ERROR_UNSUPPORTED_TYPE, "A virtual scalar cannot be followed.")) &&
               cut_virtual(file, creation, error);
    }
    if (!hdf5_of(file)->had_writer) {
        return true;
    }
    hsize_t longest[H5S_MAX_RANK] = {0};
    hid_t space = H5Dget_space(hdf5_of(file)->dataset);
    H5Sget_simple_extent_dims(space, NULL, longest);
    hdf5_close(space);
    info->is_growing = true;
    info->planned = longest[0] <= (hsize_t)MAX_ELEMENTS ? (int64_t)longest[0] : 0;
    if (shape_count(&info->shape) == 0) {
        return true;
    }
    // A compressed chunk of one frame exists only once it is whole.
    const bool is_exact = layout == H5D_CHUNKED && cut_to_chunks(file, creation) == 1 &&
                          H5Pget_nfilters(creation) > 0;
    return is_exact || info->shape.ndim != 3 || cut_off_zeros(file, error);
}
