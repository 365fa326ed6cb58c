// Virtual datasets that are made of plain blocks. Their sources are read as arrays of their own, in
// several threads. mappings.c reads all other virtual datasets.

#include "lib/format/hdf5/internal.h"

#include "lib/array/layout.h"
#include "lib/base/heartbeat.h"
#include "lib/base/numbers.h"
#include "lib/base/parallel.h"
#include "lib/base/system.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// With more sources than this, opening them for each slab costs more than copying the frames once,
// as is done for compressed frames.
#define MANY_SOURCES 256

typedef struct {
    char *path, *dataset;
    Box target, source; // of the same shape, apart from axes of length 1
    RawArray raw;       // a contiguous source, which is read without HDF5; otherwise without axes
    char *holder;       // the real file of any other source, once its segments have been found
} Block;

// A thread has one source open at a time, since there can be thousands.
struct VirtualBlocks {
    int64_t count, capacity;
    Block *items;
};

void hdf5_virtual_free(VirtualBlocks *blocks) {
    if (blocks) {
        for (int64_t i = 0; i < blocks->count; i++) {
            free(blocks->items[i].path);
            free(blocks->items[i].dataset);
            free(blocks->items[i].holder);
        }
        free(blocks->items);
        free(blocks);
    }
}

// Copies the block's names.
static bool append_block(VirtualBlocks *blocks, Block block, Error *error) {
    if (blocks->count == blocks->capacity) {
        blocks->capacity = 2 * blocks->capacity + 16;
        Block *items = reallocarray(blocks->items, (size_t)blocks->capacity, sizeof *items);
        if (!items) {
            return FAIL_ERRNO(error, ENOMEM, "Cannot keep track of %s", block.path);
        }
        blocks->items = items;
    }
    Block *copy = &blocks->items[blocks->count++];
    *copy = block;
    copy->path = strdup(block.path);
    copy->dataset = strdup(block.dataset);
    return (copy->path && copy->dataset) ||
           FAIL_ERRNO(error, ENOMEM, "Cannot keep track of %s", block.path);
}

// False unless the selection is one block without gaps.
static bool block_of(hid_t space, const Shape *whole, Box *box) {
    *box = box_all(whole);
    if (H5Sget_select_type(space) == H5S_SEL_ALL) {
        return true;
    }
    hsize_t first[H5S_MAX_RANK];
    hsize_t last[H5S_MAX_RANK];
    const hssize_t points = H5Sget_select_npoints(space);
    bool ok = points > 0 && H5Sget_simple_extent_ndims(space) == whole->ndim &&
              H5Sget_select_bounds(space, first, last) >= 0;
    for (int axis = 0; ok && axis < whole->ndim; axis++) {
        box->ranges[axis] = range_of((int64_t)first[axis], (int64_t)(last[axis] - first[axis] + 1));
        ok = last[axis] < (hsize_t)whole->dims[axis];
    }
    return ok && box_count(box) == points;
}

// Pairs the axes that are longer than 1. False if they differ.
static bool pair_axes(const Block *block, int source_axes[MAX_DIMS]) {
    int next = 0;
    for (int axis = 0; axis < block->target.ndim; axis++) {
        const int64_t length = block->target.ranges[axis].count;
        while (next < block->source.ndim && block->source.ranges[next].count == 1) {
            next++;
        }
        if (length > 1 &&
            (next == block->source.ndim || block->source.ranges[next].count != length)) {
            return false;
        }
        source_axes[axis] = length > 1 ? next++ : NEW_AXIS;
    }
    return box_count(&block->source) == box_count(&block->target);
}

// Maps a box within the block's target to the matching box of the block's source.
static Box source_of(const Block *block, const Box *shown) {
    int axes[MAX_DIMS] = {0};
    pair_axes(block, axes);
    Box source = block->source;
    for (int axis = 0; axis < shown->ndim; axis++) {
        if (axes[axis] != NEW_AXIS) {
            Range range = shown->ranges[axis];
            range.start += source.ranges[axes[axis]].start - block->target.ranges[axis].start;
            source.ranges[axes[axis]] = range;
        }
    }
    return source;
}

// The elements of `box` that are in `target`, counted within the box. False if there are none.
static bool overlap(const Box *box, const Box *target, Box *part) {
    part->ndim = box->ndim;
    for (int axis = 0; axis < box->ndim; axis++) {
        const Range range = box->ranges[axis];
        const int64_t ahead = target->ranges[axis].start - range.start;
        const int64_t first = divide_up(max64(ahead, 0), range.step);
        const int64_t end =
            min64(divide_up(max64(ahead + target->ranges[axis].count, 0), range.step), range.count);
        part->ranges[axis] = range_of(first, end - first);
        if (end <= first) {
            return false;
        }
    }
    return true;
}

// Counts the elements that the blocks cover. Overlaps are taken off, or they could hide a gap.
static double covered_elements(const VirtualBlocks *blocks, bool *overlaps) {
    double covered = 0;
    for (int64_t i = 0; i < blocks->count; i++) {
        int64_t repeated = 0;
        heartbeat();
        for (int64_t j = 0; j < i; j++) {
            Box part;
            if (overlap(&blocks->items[i].target, &blocks->items[j].target, &part)) {
                repeated = max64(repeated, box_count(&part));
                *overlaps = true;
            }
        }
        covered += (double)(box_count(&blocks->items[i].target) - repeated);
    }
    return covered;
}

static void widen_chunk(Reader *file, const Shape *chunk) {
    const int skipped = chunk->ndim - file->info.shape.ndim; // the last axes go together
    for (int axis = 0; chunk->ndim > 0 && axis < file->info.shape.ndim; axis++) {
        const int64_t side = axis + skipped >= 0 ? chunk->dims[axis + skipped] : 1;
        file->chunk.ndim = file->info.shape.ndim;
        file->chunk.dims[axis] = max64(file->chunk.dims[axis], side);
    }
}

// For a source that is itself made of blocks, appends its blocks, so that it need not be reopened.
static bool append_inner_blocks(VirtualBlocks *blocks, const Block *outer,
                                const VirtualBlocks *inner, Error *error) {
    const Block inverse = {.target = outer->source, .source = outer->target};
    bool ok = true;
    for (const Block *each = inner->items; ok && each < inner->items + inner->count; each++) {
        Box part;
        if (overlap(&outer->source, &each->target, &part)) {
            const Box shared = box_narrow(&outer->source, &part);
            ok = append_block(blocks,
                              (Block){each->path, each->dataset, source_of(&inverse, &shared),
                                      source_of(each, &shared), .raw = each->raw},
                              error);
        }
    }
    return ok;
}

typedef struct {
    double mapped, unwritten; // elements
    bool are_blocks, are_alike;
    Banding banding; // the weakest banding among the sources
} Survey;

static bool survey_source(Reader *file, hid_t creation, size_t index, Survey *survey,
                          Error *error) {
    VirtualBlocks *blocks = hdf5_of(file)->blocks;
    Path path;
    char dataset[LONGEST_DATASET_NAME];
    Reader *source =
        hdf5_find_virtual_source(&(Hdf5Traversal){file->roots, .stamps = &file->stamps},
                                 hdf5_of(file)->dataset, creation, index, &path, dataset, error)
            ? reader_open_as(file->format, file->roots, &path, dataset, error)
            : NULL;
    if (!source) {
        return false;
    }
    Block *block = &(Block){path.text, .dataset = dataset};
    if (source->raw.descriptor >= 0) {
        block->path = hdf5_of(source)->holder.text;
        block->raw = source->raw;
    }
    hid_t target = H5Pget_virtual_vspace(creation, index);
    hid_t mapped = H5Pget_virtual_srcspace(creation, index);
    int axes[MAX_DIMS];
    hssize_t points = H5Sget_select_npoints(target);
    if (points < 0) { // The mapping is unlimited.
        points =
            hdf5_mapped_count(hdf5_of(file)->dataset, creation, index, hdf5_of(source)->dataset);
    }
    survey->mapped += (double)points;
    survey->unwritten +=
        points == shape_count(&source->info.shape) ? source->info.unwritten * (double)points : 0;
    survey->are_blocks = survey->are_blocks && block_of(target, &file->info.shape, &block->target);
    survey->are_alike = survey->are_alike && survey->are_blocks &&
                        source->info.dtype == reader_stored_dtype(file) &&
                        block_of(mapped, &source->info.shape, &block->source) &&
                        pair_axes(block, axes);

    widen_chunk(file, &source->chunk);
    survey->banding = (Banding)min64(survey->banding, source->banding);
    hdf5_close(mapped);
    hdf5_close(target);
    const bool ok = survey->are_alike && hdf5_of(source)->blocks
                        ? append_inner_blocks(blocks, block, hdf5_of(source)->blocks, error)
                        : append_block(blocks, *block, error);
    reader_close(source);
    return ok;
}

static bool bands_are_sequential(const Reader *file) {
    bool all = true;
    for (int64_t i = 0; all && i < hdf5_of(file)->blocks->count; i++) {
        const Shape target = box_shape(&hdf5_of(file)->blocks->items[i].target);
        all = reader_bands_are_sequential(file, &target);
    }
    return all;
}

bool hdf5_virtual_describe(Reader *file, hid_t creation, Error *error) {
    size_t count = 0;
    H5Pget_virtual_count(creation, &count);
    VirtualBlocks *blocks = allocate(1, sizeof *blocks, error);
    if (!blocks) {
        return false;
    }
    hdf5_of(file)->blocks = blocks;
    Survey survey = {.are_blocks = true, .are_alike = true, .banding = BANDS_FREELY};
    for (size_t i = 0; i < count; i++) {
        if (hdf5_mapping_start(creation, i) <
                file->info.shape.dims[0] + (file->info.shape.ndim == 0) &&
            !survey_source(file, creation, i, &survey, error)) {
            return false;
        }
    }
    bool overlaps = false;
    const double all = (double)shape_count(&file->info.shape);
    const double covered = survey.are_blocks ? covered_elements(blocks, &overlaps) : survey.mapped;
    file->info.unwritten = fmin(fmax(1 - (covered - survey.unwritten) / all, 0), 1);
    const bool is_tiled = survey.are_alike && !overlaps && covered == all;
    int64_t to_open = 0;
    for (int64_t i = 0; i < blocks->count; i++) {
        to_open += !is_tiled || blocks->items[i].raw.shape.ndim == 0;
    }
    if (!is_tiled) {
        hdf5_virtual_free(blocks);
        hdf5_of(file)->blocks = NULL;
    }
    if (file->chunk.ndim == 0 && to_open > MANY_SOURCES) {
        file->chunk = file->info.shape;
        file->chunk.dims[0] = 1;
    }
    file->banding =
        hdf5_of(file)->blocks && bands_are_sequential(file) ? survey.banding : BANDS_NONE;
    return true;
}

// `frame` is the number of elements at one index of the virtual dataset's first axis. The block's
// elements must follow each other in the source, and its segments must end at whole frames.
static bool append_shown(Segments *segments, const Block *block, int64_t frame, const Shape *shape,
                         const Segments *stored) {
    const Layout whole = layout_dense(shape);
    const Layout taken = layout_box(&whole, &block->source);
    const int64_t stride = shape_count(shape) / shape->dims[0];
    bool ok = stored->count > 0 && layout_is_contiguous(&taken);
    for (int64_t i = 0; ok && i < stored->count; i++) {
        const Segment *each = &stored->items[i];
        const int64_t first = max64(each->first * stride, taken.offset);
        const int64_t end =
            min64((each->first + each->count) * stride, taken.offset + box_count(&block->source));
        const Segment shown = {
            block->path, each->offset + (first - each->first * stride) * each->stored.size,
            each->stored, block->target.ranges[0].start + (first - taken.offset) / frame,
            (end - first) / frame};
        ok = end <= first || ((end - first) % frame == 0 && segments_append(segments, shown));
    }
    return ok;
}

static bool append_block_segments(const Reader *file, Block *block, Segments *segments) {
    const int64_t frame = shape_count(&file->info.shape) / file->info.shape.dims[0];
    const RawArray *raw = &block->raw;
    if (box_count(&block->target) != block->target.ranges[0].count * frame) {
        return false;
    }
    if (raw->shape.ndim > 0) {
        Segment whole = {block->path, raw->offset, raw->stored, 0, raw->shape.dims[0]};
        return append_shown(segments, block, frame, &raw->shape, &(Segments){&whole, .count = 1});
    }
    Error unused;
    const Path path = path_join("/", block->path + 1);
    Reader *source = reader_open_as(file->format, file->roots, &path, block->dataset, &unused);
    bool ok = source && !hdf5_of(source)->blocks && source->info.shape.ndim == block->source.ndim &&
              (block->holder = strdup(hdf5_of(source)->holder.text));
    if (ok) {
        Block held = *block;
        held.path = block->holder;
        const Segments stored = reader_segments(source);
        ok = stored.count > 0 && append_shown(segments, &held, frame, &source->info.shape, &stored);
        free(stored.items);
    }
    reader_close(source);
    return ok;
}

bool hdf5_virtual_segments(const Reader *file, Segments *segments) {
    const VirtualBlocks *blocks = hdf5_of(file)->blocks;
    bool ok = true;
    for (int64_t i = 0; ok && i < blocks->count; i++) {
        ok = append_block_segments(file, &blocks->items[i], segments);
    }
    return ok;
}

typedef struct {
    const Reader *file;
    Cursor *cursor;
    const Box *box;
    void *dense;
    int64_t *touched; // the blocks that hold part of the box
} Reading;

static bool read_contiguous(const Block *block, const Box *wanted, void *to, Error *error) {
    RawArray raw = block->raw;
    raw.path = block->path;
    raw.descriptor = open_to_read(raw.path, error);
    if (raw.descriptor < 0) {
        return false;
    }
    const bool ok = raw_array_read(&raw, wanted, to, error);
    close(raw.descriptor);
    return ok;
}

static bool read_source(const Reader *file, const Block *block, const Box *wanted, Cursor *cursor,
                        void *to, Error *error) {
    if (block->raw.shape.ndim > 0) {
        return read_contiguous(block, wanted, to, error);
    }
    const Reader *source = cursor_source(cursor, file, block->path, block->dataset, error);
    return source && stamps_verify(&source->stamps, error) &&
           ((source->info.dtype == reader_stored_dtype(file) &&
             source->info.shape.ndim == wanted->ndim) ||
            FAIL(error, ERROR_FILE_CHANGED, "%s was changed while the job read it.",
                 block->path)) &&
           reader_read_next(source, cursor->source_cursor, wanted, to, error);
}

static bool read_block(const Reading *reading, const Block *block, Cursor *cursor, Error *error) {
    Box part = {0};
    overlap(reading->box, &block->target, &part);
    const Box shown = box_narrow(reading->box, &part);
    const Box wanted = source_of(block, &shown);
    const int64_t size = dtype_size(reader_stored_dtype(reading->file));
    const Shape shape = box_shape(reading->box);
    const Layout whole = layout_dense(&shape);
    const Layout place = layout_box(&whole, &part);
    const bool in_place = layout_is_contiguous(&place);
    void *to = in_place ? (char *)reading->dense + place.offset * size
                        : allocate_pages(box_count(&part) * size, error);
    const bool ok = to && read_source(reading->file, block, &wanted, cursor, to, error);
    if (ok && !in_place) {
        layout_scatter(reading->dense, to, &place, size);
    }
    if (!in_place) {
        free(to);
    }
    return ok;
}

static bool read_blocks(void *context, int64_t first, int64_t end, Error *error) {
    const Reading *reading = context;
    const Block *blocks = hdf5_of(reading->file)->blocks->items;
    Cursor own = {0};
    Cursor *cursor = cursor_for_part(reading->cursor, first, &own);
    bool ok = true;
    for (int64_t i = first; ok && i < end; i++) {
        ok = read_block(reading, &blocks[reading->touched[i]], cursor, error);
    }
    cursor_clear(&own);
    return ok;
}

bool hdf5_virtual_read(const Reader *file, Cursor *cursor, const Box *box, void *dense,
                       Error *error) {
    const VirtualBlocks *blocks = hdf5_of(file)->blocks;
    Reading reading = {file, cursor, box, dense, allocate(blocks->count, sizeof(int64_t), error)};
    int64_t count = 0;
    for (int64_t i = 0; reading.touched && i < blocks->count; i++) {
        Box part;
        if (overlap(box, &blocks->items[i].target, &part)) {
            reading.touched[count++] = i;
        }
    }
    const int64_t each = cursor && cursor->reads_bands ? count : 1;
    const bool ok = reading.touched && (file->chunk.ndim > 0 ? parallel_compute : parallel_for)(
                                           count, each, read_blocks, &reading, error);
    free(reading.touched);
    return ok;
}
