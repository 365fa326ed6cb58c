// Decoding a page's strips or tiles, and making grey values of packed or coloured pixels.

#include "lib/format/tiff/internal.h"

#include "lib/base/system.h"
#include "lib/format/cursor.h"
#include "lib/format/tiles.h"

#include <stdlib.h>
#include <string.h>

#define COLOURS 3 // A fourth sample is the opacity.

typedef struct {
    TiffFile *tiff;
    const char *path;
    TiffImage image;
} OpenPage;

// A row as libtiff gives it.
static int64_t row_bytes(const TiffImage *image) {
    return divide_up(image->tile.dims[1] * image->bits * (image->is_planar ? 1 : image->samples),
                     8);
}

// Only the rows up to the last wanted one are needed, since a page's last strip may be short.
static bool read_tile(const OpenPage *page, const Tile *tile, int plane, void *to, Error *error) {
    TIFF *handle = page->tiff->handle;
    const uint32_t y = (uint32_t)tile->origin.dims[0];
    const uint32_t x = (uint32_t)tile->origin.dims[1];
    const int64_t bytes = row_bytes(&page->image) * page->image.tile.dims[0];
    const tmsize_t made =
        TIFFIsTiled(handle)
            ? TIFFReadEncodedTile(handle, TIFFComputeTile(handle, x, y, 0, (uint16_t)plane), to,
                                  bytes)
            : TIFFReadEncodedStrip(handle, TIFFComputeStrip(handle, y, (uint16_t)plane), to, bytes);
    return made >= (range_last(tile->within.ranges[0]) + 1) * row_bytes(&page->image) ||
           tiff_refuse_damaged(page->tiff, page->path, error);
}

// Each row starts on a byte, and the highest bit comes first.
static void unpack_bits(const TiffImage *image, int64_t rows, const uint8_t *from, uint16_t *to) {
    for (int64_t row = 0; row < rows; row++) {
        const uint8_t *next = from + row * row_bytes(image);
        uint32_t held = 0;
        int count = 0;
        for (int64_t x = 0; x < image->tile.dims[1]; x++) {
            for (; count < image->bits; count += 8) {
                held = held << 8 | *next++;
            }
            count -= image->bits;
            *to++ = (uint16_t)(held >> count & ((1U << image->bits) - 1));
        }
    }
}

static bool keep_grey(const OpenPage *page, const Tile *tile, const char *from, char *to,
                      Error *error) {
    const TiffImage *image = &page->image;
    const int64_t size = image->stored.size;
    const int64_t width = image->tile.dims[1];
    const int64_t next = image->is_planar ? shape_count(&image->tile) * size : size;
    bool is_grey = true;
    for (int64_t y = tile->within.ranges[0].start; y <= range_last(tile->within.ranges[0]); y++) {
        for (int64_t i = y * width; i <= y * width + range_last(tile->within.ranges[1]); i++) {
            const char *red = from + i * size * (image->is_planar ? 1 : image->samples);
            is_grey = is_grey && memcmp(red, red + next, (size_t)size) == 0 &&
                      memcmp(red, red + 2 * next, (size_t)size) == 0;
            memcpy(to + i * size, red, (size_t)size);
        }
    }
    return is_grey ||
           FAIL(error, ERROR_UNSUPPORTED_TYPE,
                "%s is in colour: its 3 channels differ. Save it as grey values.", page->path);
}

// `spare` has room for a tile with all its samples.
static bool decode_tile(const OpenPage *page, const Tile *tile, char *spare, void *to,
                        Error *error) {
    const TiffImage *image = &page->image;
    if (image->samples == 1 && image->bits % 8 == 0) {
        return read_tile(page, tile, 0, to, error);
    }
    for (int plane = 0; plane < (image->is_planar && image->samples > 1 ? COLOURS : 1); plane++) {
        if (!read_tile(page, tile, plane, spare + plane * row_bytes(image) * image->tile.dims[0],
                       error)) {
            return false;
        }
    }
    if (image->samples == 1) {
        unpack_bits(image, range_last(tile->within.ranges[0]) + 1, (uint8_t *)spare, to);
    }
    return image->samples == 1 || keep_grey(page, tile, spare, to, error);
}

static bool decode_tiles(const OpenPage *page, const Tiling *tiling, Cursor *cursor, Error *error) {
    const int64_t bytes = shape_count(&tiling->tile) * tiling->stored.size;
    char *room = cursor_room(cursor, (1 + page->image.samples) * bytes, error);
    bool ok = room != NULL;
    for (int64_t index = 0; ok && index < tiles_count(tiling); index++) {
        const Tile tile = tile_at(tiling, index);
        void *target = tile_target(tiling, &tile);
        void *elements = target ? target : room;
        ok = decode_tile(page, &tile, room + bytes, elements, error) &&
             tile_copy_out(tiling, &tile, elements, error);
    }
    return ok;
}

bool tiff_decode(const Reader *file, const Page *page, const Box *area, void **handle,
                 Cursor *cursor, void *to, Error *error) {
    const char *path = file->stamps.items[page->file].path;
    if (!*handle && !((*handle = allocate(1, sizeof(TiffFile), error)) &&
                      tiff_open_to_read(*handle, path, error))) {
        return false;
    }
    OpenPage opened = {*handle, .path = path};
    TIFF *tiff = opened.tiff->handle;
    if (page->place && TIFFCurrentDirOffset(tiff) != (uint64_t)page->place &&
        !TIFFSetSubDirectory(tiff, (uint64_t)page->place)) {
        return tiff_refuse_damaged(opened.tiff, path, error);
    }
    if (!tiff_describe(tiff, path, &opened.image, error)) {
        return false;
    }
    return opened.image.stored.size == file->raw.stored.size
               ? decode_tiles(&opened, &(Tiling){opened.image.tile, file->raw.stored, *area, to},
                              cursor, error)
               : FAIL(error, ERROR_FILE_CHANGED, "%s was changed while the job read it.", path);
}

void tiff_close_decoded(void *handle) {
    tiff_file_close(handle);
    free(handle);
}
