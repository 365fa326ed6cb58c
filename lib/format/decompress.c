#include "lib/format/decompress.h"

#include "lib/array/layout.h"
#include "lib/array/piece_queue.h"
#include "lib/base/numbers.h"
#include "lib/base/parallel.h"
#include "lib/base/system.h"
#include "lib/file/disk_space.h"
#include "lib/format/cursor.h"

#include <stdlib.h>

#define BAND_BYTES (256 * KIB) // A codec decodes about this much of a larger chunk at once.
#define BLOCK_BYTES MIB      // A thread asks its parser for this much, since each call has a cost.
#define BUFFERS_PER_THREAD 2 // one to decode from, and one to decode into

bool reader_is_compressed(const Reader *reader) {
    return reader->chunk.ndim > 0;
}

// The box divided into cells, each of which takes its elements from one chunk. Where the steps are
// not 1 or the frames are picked, a cell may reach into the next chunk too.
typedef struct {
    Shape grid;
    int64_t sides[MAX_DIMS], phases[MAX_DIMS];
} Cells;

static Cells cells_of(const Reader *file, const Box *box) {
    Cells cells = {.grid.ndim = box->ndim};
    for (int axis = 0; axis < box->ndim; axis++) {
        const Range range = box->ranges[axis];
        const int64_t chunk = file->chunk.dims[file->axes[axis]];
        const int64_t start = axis == 0 && file->frames ? file->frames[range.start] : range.start;
        cells.sides[axis] = divide_up(chunk, llabs(range.step));
        cells.phases[axis] = range.step == 1 ? start % chunk : 0;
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

// Each thread takes the next few cells, decompresses them and puts them in their place, so that
// decompressing and writing overlap. Chunks under BLOCK_BYTES are taken together, larger ones in
// bands.
typedef struct {
    const Reader *file;
    const Decompression *request;
    Cells cells;
    int64_t chunk_bytes, piece_bytes;
    int64_t whole_piece_threads; // how many threads have memory for whole pieces
    bool prefers_bands;
    PieceQueue queue;
} Work;

static bool decompress_part(const Work *work, Cursor *cursor, const Box *part, void *block,
                            Error *error) {
    const Reader *file = work->file;
    char *dense = work->request->dense;
    const Box *box = &work->request->box;
    const Shape shape = box_shape(box);
    const Layout whole = layout_dense(&shape);
    const int64_t size = dtype_size(file->info.dtype);
    const Box wanted = box_narrow(box, part);
    const Layout place = layout_box(&whole, part);
    const bool in_place = dense && layout_is_contiguous(&place);
    const bool ok = reader_read_next(file, cursor, &wanted,
                                     in_place ? dense + place.offset * size : block, error) &&
                    (dense || writer_write(work->request->writer, 0, &shape, part, block, error));
    if (ok && dense && !in_place) {
        layout_scatter(dense, block, &place, size);
    }
    return ok;
}

// The most elements that a thread reads at once.
static int64_t block_count(const Work *work, const Cursor *cursor) {
    const int64_t bytes = cursor->reads_bands ? BLOCK_BYTES : work->piece_bytes;
    return min64(bytes / work->file->raw.stored.size, box_count(&work->request->box));
}

// Reads the bands in the file's order, even if the box runs backwards. Without banding, the whole
// piece is one band.
static bool decompress_piece(const Work *work, Cursor *cursor, const Pieces *piece, void *block,
                             Error *error) {
    const Box *box = &work->request->box;
    const Reader *file = work->file;
    const Box part = elements_of(&work->cells, &piece->box, box);
    const double progress = (double)piece->first / (double)shape_count(&work->cells.grid);
    Shape stored = {.ndim = box->ndim};
    for (int axis = 0; axis < box->ndim; axis++) {
        stored.dims[file->axes[axis]] = part.ranges[axis].count;
    }
    bool ok = true;
    for (Pieces bands = pieces_of(&stored, block_count(work, cursor)); ok && pieces_next(&bands);) {
        Box band = part;
        for (int axis = 0; axis < box->ndim; axis++) {
            Range range = bands.box.ranges[file->axes[axis]];
            if (box->ranges[axis].step < 0) {
                range.start = part.ranges[axis].count - range.start - range.count;
            }
            band.ranges[axis] = range_narrow(part.ranges[axis], range);
        }
        ok = monitor_step(&work->request->monitor, progress, error) &&
             decompress_part(work, cursor, &band, block, error);
    }
    return ok && cursor_finish(cursor, error);
}

static bool run_thread(void *context, int64_t first, int64_t end, Error *error) {
    (void)end;
    Work *work = context;
    const bool spills = work->prefers_bands && work->file->banding == BANDS_BY_SPILLING;
    RawArray spill = {"a scratch file", -1, .stored = stored_type_of(DTYPE_UINT8),
                      .shape = {1, {work->chunk_bytes}}};
    Error unused; // Without a scratch file, fewer threads decode whole chunks.
    Cursor cursor = {.reads_bands =
                         spills ? scratch_open(&spill, work->request->scratch_folder, &unused)
                                : work->prefers_bands,
                     .spill = &spill};
    const bool takes_part = cursor.reads_bands || first < work->whole_piece_threads;
    const int64_t block_bytes = block_count(work, &cursor) * dtype_size(work->file->info.dtype);
    void *block = takes_part ? remote_block(work->file, &cursor, block_bytes, error) : NULL;
    bool ok = block || !takes_part;
    for (Pieces piece; takes_part && piece_queue_take(&work->queue, ok, &piece);) {
        ok = decompress_piece(work, &cursor, &piece, block, error);
    }
    cursor_clear(&cursor);
    if (spill.descriptor >= 0) {
        disk_close(spill.descriptor);
    }
    return ok;
}

// Spilling pays only where whole chunks would leave cores idle, or memory is to be spared.
static bool prefers_bands(const Work *work) {
    const Banding banding = work->file->banding;
    return banding != BANDS_NONE && work->chunk_bytes > BAND_BYTES &&
           (banding == BANDS_FREELY || work->request->writer ||
            2 * work->whole_piece_threads < system_cpu_count());
}

bool reader_decompress(const Reader *file, const Decompression *request, Error *error) {
    Work work = {file, request, cells_of(file, &request->box), reader_chunk_bytes(file),
                 .queue.lock = PTHREAD_MUTEX_INITIALIZER};
    const int64_t room = request->room;
    const int64_t piece_chunks = max64(BLOCK_BYTES / work.chunk_bytes, 1);
    work.piece_bytes = piece_chunks * work.chunk_bytes;
    work.whole_piece_threads = max64(room / (BUFFERS_PER_THREAD * work.piece_bytes), 1);
    work.queue.pieces = pieces_of(&work.cells.grid, piece_chunks);
    work.prefers_bands = prefers_bands(&work);
    const int64_t threads =
        min64(work.prefers_bands ? room / (BLOCK_BYTES + BAND_BYTES) : work.whole_piece_threads,
              divide_up(shape_count(&work.cells.grid), piece_chunks));
    return parallel_compute(clamp64(threads, 1, system_cpu_count()), 1, run_thread, &work, error);
}
