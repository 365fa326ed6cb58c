// Reading large compressed chunks in bands of rows. HDF5 only says where the chunks lie.

#include "lib/format/hdf5/internal.h"

#include "lib/array/layout.h"
#include "lib/base/numbers.h"
#include "lib/codec/decoder.h"

// HDF5 finds a chunk by walking its index. Each entry costs about as much as copying these bytes.
#define BYTES_PER_ENTRY 256

// The indices among the filters of a shuffle, a compressor and a checksum, in that order. Each is
// -1 if the filter is absent.
typedef struct {
    int shuffle, compressor, checksum;
    bool are_all_filters;
} Stages;

static Stages stages_of(const Reader *file) {
    const Filters *filters = &hdf5_of(file)->filters;
    const unsigned size = (unsigned)file->raw.stored.size;
    int next = 0;
    const bool shuffles =
        filters->codecs[0]->filter == SHUFFLE_FILTER && filters->settings[0][0] == size;
    Stages stages = {.shuffle = shuffles ? next++ : -1};
    stages.compressor = next < filters->count && filters->codecs[next]->advance ? next++ : -1;
    stages.checksum =
        next < filters->count && filters->codecs[next]->filter == FLETCHER_FILTER ? next++ : -1;
    stages.are_all_filters = next == filters->count;
    return stages;
}

// Some versions of HDF5 give another chunk's address if the only unlimited axis is not the first,
// and they differ on whether addresses count a user block.
static bool has_reliable_addresses(hid_t dataset, hid_t holder) {
    hsize_t user_block = 1;
    hid_t creation = H5Fget_create_plist(holder);
    H5Pget_userblock(creation, &user_block);
    hdf5_close(creation);
    hsize_t limits[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    const int ndim = H5Sget_simple_extent_dims(space, NULL, limits);
    hdf5_close(space);
    bool is_sure = ndim > 0 && user_block == 0;
    for (int axis = 1; axis < ndim; axis++) {
        is_sure = is_sure && (limits[axis] != H5S_UNLIMITED || limits[0] == H5S_UNLIMITED);
    }
    return is_sure;
}

void hdf5_bands_describe(Reader *file) {
    const Stages stages = stages_of(file);
    const Tiling all = {file->chunk, .box = box_all(&file->info.shape)};
    hid_t holder = H5Iget_file_id(hdf5_of(file)->dataset);
    int *descriptor = NULL;
    if (stages.are_all_filters && reader_bands_are_sequential(file, &file->chunk) &&
        tiles_count(&all) <= reader_chunk_bytes(file) / BYTES_PER_ENTRY &&
        H5Fget_vfd_handle(holder, H5P_DEFAULT, (void **)&descriptor) >= 0 &&
        has_reliable_addresses(hdf5_of(file)->dataset, holder)) {
        hdf5_of(file)->descriptor = *descriptor;
        file->banding =
            stages.shuffle >= 0 && file->raw.stored.size > 1 ? BANDS_BY_SPILLING : BANDS_FREELY;
    }
    hdf5_close(holder);
}

// The chunk that a thread is reading. A shuffled chunk has planes: the first bytes of all elements,
// then the second bytes, and so on. All planes but the last are spilled to a file, and are read
// back while the last plane is decoded.
typedef struct {
    const Reader *file;
    const RawArray *spill;
    Tile tile;
    int64_t reached; // elements
    int plane_count;
    int64_t plane_bytes;
    Decoder planes[MOST_PLANES];
    uint8_t *line;
} OpenChunk;

static bool refuse(const OpenChunk *current, const Decoder *decoder, const char *stage,
                   Error *error) {
    return decoder->read_errno ? FAIL_ERRNO(error, decoder->read_errno, "Cannot read %s",
                                            current->file->info.path.text)
                               : hdf5_refuse_chunk(current->file, &current->tile, stage, error);
}

static bool refuse_decoding(const OpenChunk *current, const Decoder *decoder, Error *error) {
    const Codec *codec = decoder->chunk.codec;
    return refuse(current, decoder, codec ? codec->name : "wrong length", error);
}

static bool finish_chunk(Cursor *cursor, Error *error) {
    OpenChunk *current = cursor->room;
    Decoder *last = &current->planes[current->plane_count - 1];
    return decoder_finish(last) || refuse_decoding(current, last, error);
}

static bool locate(const Reader *file, const Tile *tile, EncodedChunk *chunk, unsigned *skipped,
                   Error *error) {
    const hid_t dataset = hdf5_of(file)->dataset;
    const Hdf5Dims origin = hdf5_dims(&tile->origin);
    haddr_t address = HADDR_UNDEF;
    hsize_t bytes = 0;
    hsize_t bytes_by_lookup = 0; // as a check on the walk
    hdf5_quiet();
    if (H5Dget_chunk_info_by_coord(dataset, origin.values, skipped, &address, &bytes) < 0 ||
        H5Dget_chunk_storage_size(dataset, origin.values, &bytes_by_lookup) < 0) {
        return hdf5_refuse_chunk(file, tile, hdf5_cause().text, error);
    }
    *chunk = (EncodedChunk){hdf5_of(file)->descriptor, (int64_t)address, (int64_t)bytes,
                            .size = reader_chunk_bytes(file)};
    return (address < INT64_MAX / 2 && bytes < INT64_MAX / 2 && bytes == bytes_by_lookup) ||
           hdf5_refuse_chunk(file, tile, "its entry in the index", error);
}

static bool was_applied(int stage, unsigned skipped) {
    return stage >= 0 && !(skipped >> stage & 1);
}

static bool spill_planes(OpenChunk *current, Error *error) {
    Decoder *decoder = &current->planes[current->plane_count - 1];
    const int64_t end = decoder->chunk.size - current->plane_bytes;
    for (int64_t done = 0; done < end; done = decoder->output.end) {
        if (!decoder_reach(decoder, done)) {
            return refuse_decoding(current, decoder, error);
        }
        if (!write_exactly(current->spill, decoder->output.bytes + (done - decoder->output.start),
                           decoder->output.end - done, done, error)) {
            return false;
        }
    }
    return true;
}

static bool begin_chunk(const Reader *file, Cursor *cursor, const Tile *tile, Error *error) {
    EncodedChunk chunk = {0};
    unsigned skipped = 0;
    if (!cursor_finish(cursor, error) || !locate(file, tile, &chunk, &skipped, error)) {
        return false;
    }
    const Stages stages = stages_of(file);
    if (was_applied(stages.compressor, skipped)) {
        chunk.codec = hdf5_of(file)->filters.codecs[stages.compressor];
        chunk.settings = hdf5_of(file)->filters.settings[stages.compressor];
    }
    const int size = file->raw.stored.size;
    const int plane_count = was_applied(stages.shuffle, skipped) ? size : 1;
    const int64_t rooms_at = round_up(
        (int64_t)sizeof(OpenChunk) + file->chunk.dims[file->chunk.ndim - 1] * size, 4 * KIB);
    uint8_t *room = cursor_room(cursor, rooms_at + plane_count * decoder_room(chunk.size), error);
    if (!room) {
        return false;
    }
    OpenChunk *current = (OpenChunk *)room;
    *current = (OpenChunk){file,
                           cursor->spill,
                           *tile,
                           .plane_count = plane_count,
                           .plane_bytes = chunk.size / plane_count,
                           .line = room + sizeof *current};
    room += rooms_at;
    for (int plane = 0; plane < plane_count - 1; plane++, room += decoder_room(chunk.size)) {
        const int64_t end = (plane + 1) * current->plane_bytes;
        const EncodedChunk spilled = {cursor->spill->descriptor, 0, end, .size = end};
        decoder_begin(&current->planes[plane], &spilled, room);
    }
    Decoder *decoder = &current->planes[plane_count - 1];
    decoder_begin(decoder, &chunk, room);
    cursor->finish_chunk = finish_chunk;
    return (!was_applied(stages.checksum, skipped) || decoder_strip_checksum(decoder) ||
            refuse(current, decoder, "fletcher32", error)) &&
           spill_planes(current, error);
}

// Points at the same place in each plane, and cuts `count` to what all planes have decoded.
static bool reach_planes(OpenChunk *current, int64_t position, const uint8_t **planes,
                         int64_t *count, Error *error) {
    for (int plane = 0; plane < current->plane_count; plane++) {
        Decoder *decoder = &current->planes[plane];
        const int64_t at = plane * current->plane_bytes + position;
        if (!decoder_reach(decoder, at)) {
            return refuse_decoding(current, decoder, error);
        }
        planes[plane] = decoder->output.bytes + (at - decoder->output.start);
        *count = min64(*count, decoder->output.end - at);
    }
    return true;
}

static const void *read_line(void *context, int64_t first, int64_t count, void *target,
                             Error *error) {
    OpenChunk *current = context;
    uint8_t *line = target ? target : current->line;
    const int64_t in_plane = current->file->raw.stored.size / current->plane_count;
    for (int64_t done = 0; done < count * in_plane;) {
        const uint8_t *planes[MOST_PLANES];
        int64_t ready = count * in_plane - done;
        if (!reach_planes(current, first * in_plane + done, planes, &ready, error)) {
            return NULL;
        }
        gather_planes(line + done * current->plane_count, planes, ready, current->plane_count);
        done += ready;
    }
    current->reached = first + count;
    return line;
}

static bool continues_chunk(const Reader *file, const Cursor *cursor, const Tile *tile) {
    const OpenChunk *current = cursor->room;
    const Layout whole = layout_dense(&file->chunk);
    return cursor->finish_chunk && shape_equal(&current->tile.origin, &tile->origin) &&
           layout_box(&whole, &tile->within).offset >= current->reached;
}

bool hdf5_bands_read(const Reader *file, Cursor *cursor, const Box *box, void *dense,
                     Error *error) {
    const Tiling tiling = {file->chunk, file->raw.stored, *box, dense};
    bool ok = true;
    for (int64_t index = 0; ok && index < tiles_count(&tiling); index++) {
        const Tile tile = tile_at(&tiling, index);
        ok = (continues_chunk(file, cursor, &tile) || begin_chunk(file, cursor, &tile, error)) &&
             tile_copy_lines(&tiling, &tile, read_line, cursor->room, error);
    }
    return ok;
}
