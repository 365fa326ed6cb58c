#include "lib/io/unpack.h"

#include "lib/base/layout.h"
#include "lib/base/numbers.h"
#include "lib/base/parallel.h"
#include "lib/base/system.h"
#include "lib/io/kept.h"
#include "lib/io/scratch.h"

#include <pthread.h>
#include <stdlib.h>

#define PIECES_IN_HAND 2 // of each thread: what it decodes from, and what into

bool file_is_packed(const FileArray *file, const Box *box) {
    Box within;
    return file->grain.ndim > 0 && box_count(box) > 0 &&
           !file_array_locate_unpacked(file, box, &within);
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

// Each thread takes the next few cells, decompresses them and puts them in their place, so that
// decompressing and writing overlap. Grains under BAND_BYTES are taken together, larger ones in
// bands.
typedef struct {
    const FileArray *file;
    const Unpacking *unpacking;
    char *dense; // or else
    const RawArray *scratch;
    Cells cells;
    int64_t grain_bytes, piece_bytes;
    int64_t holders; // the threads that have room for whole pieces
    bool prefers_bands;
    pthread_mutex_t lock;
    Pieces pieces;
    bool has_failed;
} Crew;

static bool take_piece(Crew *crew, bool ok, Pieces *piece) {
    pthread_mutex_lock(&crew->lock);
    crew->has_failed = crew->has_failed || !ok;
    const bool has_more = !crew->has_failed && pieces_next(&crew->pieces);
    *piece = crew->pieces;
    pthread_mutex_unlock(&crew->lock);
    return has_more;
}

static bool unpack_part(const Crew *crew, const FileArray *file, const Box *part, void *block,
                        Error *error) {
    const Box *box = &crew->unpacking->box;
    const Shape shape = box_shape(box);
    const Layout whole = layout_dense(&shape);
    const int64_t size = dtype_size(file->dtype);
    const Box wanted = box_narrow(box, part);
    const Layout place = layout_box(&whole, part);
    const bool in_place = crew->dense && layout_is_contiguous(&place);
    const bool ok = file_array_read(file, &wanted,
                                    in_place ? crew->dense + place.offset * size : block, error) &&
                    (crew->dense || raw_array_write(crew->scratch, part, block, error));
    if (ok && crew->dense && !in_place) {
        layout_scatter(crew->dense, block, &place, size);
    }
    return ok;
}

// The most elements that a thread reads at once.
static int64_t block_count(const Crew *crew, const FileArray *file) {
    const int64_t bytes = file->kept->reads_bands ? BAND_BYTES : crew->piece_bytes;
    return min64(bytes / file->raw.stored.size, box_count(&crew->unpacking->box));
}

// In bands that follow each other in the file, whichever way the box runs. Whole grains make one.
static bool unpack_piece(const Crew *crew, const FileArray *file, const Pieces *piece, void *block,
                         Pause pause, Error *error) {
    const Box *box = &crew->unpacking->box;
    const Box part = elements_of(&crew->cells, &piece->box, box);
    const double progress = (double)piece->first / (double)shape_count(&crew->cells.grid);
    Shape stored = {.ndim = box->ndim};
    for (int axis = 0; axis < box->ndim; axis++) {
        stored.dims[file->axes[axis]] = part.ranges[axis].count;
    }
    bool ok = true;
    for (Pieces bands = pieces_of(&stored, block_count(crew, file)); ok && pieces_next(&bands);) {
        Box band = part;
        for (int axis = 0; axis < box->ndim; axis++) {
            Range range = bands.box.ranges[file->axes[axis]];
            if (box->ranges[axis].step < 0) {
                range.start = part.ranges[axis].count - range.start - range.count;
            }
            band.ranges[axis] = range_narrow(part.ranges[axis], range);
        }
        ok = monitor_pause(&crew->unpacking->monitor, progress, pause, error) &&
             unpack_part(crew, file, &band, block, error);
    }
    return ok && kept_conclude(file->kept, error);
}

static bool work(void *context, int64_t first, int64_t end, Error *error) {
    (void)end;
    const Pause pause = first == 0 ? PAUSE_WITHIN_SLAB : PAUSE_NONE; // the caller's own thread
    Crew *crew = context;
    FileArray own = *crew->file;
    const bool spills = crew->prefers_bands && own.banding == BANDS_BY_SPILLING;
    Error unused; // whole grains do as well, in fewer threads
    FileArray *spill = spills ? file_array_scratch(crew->unpacking->scratch_folder, DTYPE_UINT8,
                                                   &(Shape){1, {crew->grain_bytes}}, 1, &unused)
                              : NULL;
    own.kept = &(Kept){.reads_bands = spills ? spill != NULL : crew->prefers_bands,
                       .spill = spill ? &spill->raw : NULL};
    if (!own.kept->reads_bands && first >= crew->holders) {
        return true;
    }
    const int64_t block_bytes = block_count(crew, &own) * dtype_size(own.dtype);
    void *block = allocate_pages(block_bytes, error);
    bool ok = block != NULL;
    for (Pieces piece; take_piece(crew, ok, &piece);) {
        ok = unpack_piece(crew, &own, &piece, block, pause, error);
    }
    release_pages(block, block_bytes);
    kept_clear(own.kept);
    file_array_close(spill);
    return ok;
}

// Spilling pays only where whole grains would leave cores idle, or memory is to be spared.
static bool prefers_bands(const Crew *crew) {
    const Banding banding = crew->file->banding;
    return banding != BANDS_NONE && crew->grain_bytes > BAND_BYTES &&
           (banding == BANDS_FREELY || crew->scratch || 2 * crew->holders < system_cpu_count());
}

static bool unpack(Crew crew, Error *error) {
    const FileArray *file = crew.file;
    const int64_t room = crew.unpacking->room;
    crew.grain_bytes = shape_count(&file->grain) * file->raw.stored.size;
    const int64_t piece_grains = max64(BAND_BYTES / crew.grain_bytes, 1);
    crew.piece_bytes = piece_grains * crew.grain_bytes;
    crew.holders = max64(room / (PIECES_IN_HAND * crew.piece_bytes), 1);
    crew.cells = cells_of(file, &crew.unpacking->box);
    crew.pieces = pieces_of(&crew.cells.grid, piece_grains);
    crew.prefers_bands = prefers_bands(&crew);
    crew.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    const int64_t threads =
        min64(crew.prefers_bands ? room / (PIECES_IN_HAND * BAND_BYTES) : crew.holders,
              divide_up(shape_count(&crew.cells.grid), piece_grains));
    return parallel_compute(clamp64(threads, 1, system_cpu_count()), 1, work, &crew, error);
}

bool unpack_to_memory(const FileArray *file, const Unpacking *unpacking, void *dense,
                      Error *error) {
    return unpack((Crew){file, unpacking, .dense = dense}, error);
}

bool unpack_to_scratch(FileArray *file, const Unpacking *unpacking, FileArray *scratch,
                       Error *error) {
    if (!unpack((Crew){file, unpacking, .scratch = &scratch->raw}, error)) {
        file_array_close(scratch);
        return false;
    }
    file_array_close(file->unpacked);
    file->unpacked = scratch;
    file->unpacked_box = unpacking->box;
    return true;
}

void unpack_keep_only(const FileArray *file, const Box *box) {
    Box within;
    if (file_array_locate_unpacked(file, box, &within)) {
        scratch_keep_only(&file->unpacked->raw, &within);
    }
}
