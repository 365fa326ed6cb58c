#include "lib/format/png/png.h"

#include "lib/base/system.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#define FRAMING_BYTES 64 // the signature, the header, and round each chunk
#define FILTER_UP 2

static uint8_t *put_number(uint8_t *to, size_t number) {
    for (int shift = 24; shift >= 0; shift -= 8) {
        *to++ = (uint8_t)(number >> shift);
    }
    return to;
}

// Frames the data that are eight bytes on, and gives the next chunk's place.
static uint8_t *close_chunk(uint8_t *chunk, const char type[4], size_t length) {
    memcpy(put_number(chunk, length), type, 4);
    return put_number(chunk + 8 + length, libdeflate_crc32(0, chunk + 4, length + 4));
}

static void filter_rows(uint8_t *restrict to, const uint8_t *restrict grey, int64_t height,
                        int64_t width) {
    for (int64_t y = 0; y < height; y++, grey += width, to += width) {
        *to++ = FILTER_UP;
        for (int64_t x = 0; x < width; x++) {
            to[x] = (uint8_t)(grey[x] - (y > 0 ? grey[x - width] : 0));
        }
    }
}

void *png_encode(const uint8_t *grey, int64_t height, int64_t width, size_t *length, Error *error) {
    static const uint8_t SIGNATURE[] = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'};
    static const uint8_t GREY_OF_8_BITS[] = {8, 0, 0, 0, 0};
    const size_t filtered_bytes = (size_t)(height * (width + 1));
    const size_t room = libdeflate_zlib_compress_bound(NULL, filtered_bytes);
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(1);
    uint8_t *filtered =
        deflater || FAIL(error, ERROR_OUT_OF_MEMORY, "The system has no memory to compress with.")
            ? allocate_pages((int64_t)filtered_bytes, error)
            : NULL;
    uint8_t *png = filtered ? allocate_pages((int64_t)room + FRAMING_BYTES, error) : NULL;
    if (png) {
        filter_rows(filtered, grey, height, width);
        memcpy(png, SIGNATURE, sizeof SIGNATURE);
        uint8_t *chunk = png + sizeof SIGNATURE;
        memcpy(put_number(put_number(chunk + 8, (size_t)width), (size_t)height), GREY_OF_8_BITS,
               sizeof GREY_OF_8_BITS);
        chunk = close_chunk(chunk, "IHDR", 8 + sizeof GREY_OF_8_BITS);
        chunk = close_chunk(
            chunk, "IDAT",
            libdeflate_zlib_compress(deflater, filtered, filtered_bytes, chunk + 8, room));
        *length = (size_t)(close_chunk(chunk, "IEND", 0) - png);
    }
    libdeflate_free_compressor(deflater);
    free(filtered);
    return png;
}
