// Bitshuffle stores a block of elements as planes: bit 0 of them all, then bit 1, and so on. Each
// block may then be compressed. Debian has it only as an HDF5 plugin, not as a library.

#include "lib/codec/decoder.h"

#include "lib/base/numbers.h"

#include <limits.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#define HEADER_BYTES 12 // the whole size and the block size

enum { ELEMENT_SIZE = 2, BLOCK_ELEMENTS, COMPRESSOR }; // indices in the filter's settings
enum { PLAIN = 0, WITH_LZ4 = 2, WITH_ZSTD = 3 };

// Transposes the 8 x 8 matrix of bits whose rows are the bytes.
static uint64_t transposed(uint64_t bits) {
    static const uint64_t MASKS[] = {0x00aa00aa00aa00aa, 0x0000cccc0000cccc, 0x00000000f0f0f0f0};
#pragma GCC unroll 3
    for (int level = 0; level < 3; level++) {
        const uint64_t differing = (bits ^ bits >> (7 << level)) & MASKS[level];
        bits ^= differing | differing << (7 << level);
    }
    return bits;
}

// `count` is a multiple of 8.
static void join_planes(uint8_t *restrict to, const uint8_t *restrict planes, int64_t count,
                        int64_t size) {
    const int64_t plane = count / 8;
    for (int64_t byte = 0; byte < size; byte++) {
        for (int64_t eight = 0; eight < plane; eight++) {
            uint64_t bits = 0;
#pragma GCC unroll 8
            for (int bit = 0; bit < 8; bit++) {
                bits |= (uint64_t)planes[(8 * byte + bit) * plane + eight] << 8 * bit;
            }
            bits = transposed(bits);
#pragma GCC unroll 8
            for (int element = 0; element < 8; element++) {
                to[(8 * eight + element) * size + byte] = (uint8_t)(bits >> 8 * element);
            }
        }
    }
}

// The elements in a block, or 0 if the settings are invalid. Plain blocks have no header.
static int64_t block_length(const unsigned *settings, const uint8_t *header) {
    const int64_t size = settings[ELEMENT_SIZE];
    const unsigned compressor = settings[COMPRESSOR];
    if (size == 0 || (compressor != PLAIN && compressor != WITH_LZ4 && compressor != WITH_ZSTD)) {
        return 0;
    }
    const int64_t given =
        compressor == PLAIN ? settings[BLOCK_ELEMENTS] : big_endian_at(header + 8, 4) / size;
    const int64_t block = given ? given : max64(8192 / size / 8 * 8, 128);
    return block % 8 == 0 && block <= INT_MAX / size ? block : 0;
}

// The block must decode to exactly `block->capacity` bytes, which is also the size of `room`.
static bool decode_block(const Decoding *block, uint8_t *room) {
    const unsigned compressor = block->settings[COMPRESSOR];
    int64_t made = block->bytes;
    if (compressor == WITH_ZSTD) {
        made = (int64_t)ZSTD_decompress(room, (size_t)block->capacity, block->from,
                                        (size_t)block->bytes);
    } else if (compressor == WITH_LZ4) {
        made = LZ4_decompress_safe((const char *)block->from, (char *)room,
                                   (int)min64(block->bytes, INT_MAX), (int)block->capacity);
    }
    if (made == block->capacity) {
        const int64_t size = block->settings[ELEMENT_SIZE];
        join_planes(block->to, compressor == PLAIN ? block->from : room, made / size, size);
    }
    return made == block->capacity;
}

// The last few elements are stored as they are.
static int64_t shuffled_bytes(int64_t total, int64_t size) {
    return total - total % (8 * size);
}

int64_t decode_bitshuffle(const Decoding *chunk) {
    const int64_t size = chunk->settings[ELEMENT_SIZE];
    const bool is_plain = chunk->settings[COMPRESSOR] == PLAIN;
    int64_t at = is_plain ? 0 : HEADER_BYTES;
    const int64_t block = chunk->bytes < at ? 0 : block_length(chunk->settings, chunk->from) * size;
    const int64_t total = is_plain || block == 0 ? chunk->bytes : big_endian_at(chunk->from, 8);
    if (block == 0 || total < 0 || total > chunk->capacity) {
        return -1;
    }
    const int64_t shuffled = shuffled_bytes(total, size);
    uint8_t *room = malloc((size_t)(min64(block, shuffled) + 1));
    bool ok = room != NULL;
    for (int64_t done = 0; ok && done < shuffled; done += block) {
        const int64_t bytes = min64(block, shuffled - done);
        int64_t packed = bytes;
        if (!is_plain) {
            packed = at + 4 <= chunk->bytes ? big_endian_at(chunk->from + at, 4) : 0;
            at += 4;
        }
        ok = at + packed <= chunk->bytes &&
             decode_block(
                 &(Decoding){chunk->from + at, packed, chunk->to + done, bytes, chunk->settings},
                 room);
        at += packed;
    }
    free(room);
    if (!ok || at + total - shuffled > chunk->bytes) {
        return -1;
    }
    memcpy(chunk->to + shuffled, chunk->from + at, (size_t)(total - shuffled));
    return total;
}

static bool read_header(Decoder *decoder) {
    const EncodedChunk *chunk = &decoder->chunk;
    const bool is_plain = chunk->settings[COMPRESSOR] == PLAIN;
    const uint8_t *header = decoder_take(decoder, is_plain ? 0 : HEADER_BYTES);
    if (header && (is_plain ? chunk->bytes : big_endian_at(header, 8)) == chunk->size) {
        decoder->state.bitshuffle_block = block_length(chunk->settings, header);
    }
    return decoder->state.bitshuffle_block > 0;
}

// Decodes one block, or skips the block if it ends before `position`.
bool advance_bitshuffle(Decoder *decoder, int64_t position) {
    if (decoder->state.bitshuffle_block == 0 && !read_header(decoder)) {
        return false;
    }
    const unsigned *settings = decoder->chunk.settings;
    const int64_t size = settings[ELEMENT_SIZE];
    const int64_t left = shuffled_bytes(decoder->chunk.size, size) - decoder->output.end;
    const int64_t bytes = left > 0 ? min64(decoder->state.bitshuffle_block * size, left)
                                   : decoder->chunk.size - decoder->output.end;
    int64_t packed = bytes;
    if (left > 0 && settings[COMPRESSOR] != PLAIN) {
        const uint8_t *length = decoder_take(decoder, 4);
        if (!length) {
            return false;
        }
        packed = big_endian_at(length, 4);
    }
    uint8_t *to = decoder_slide(decoder, 0);
    decoder->output.end += bytes;
    if (decoder->output.end <= position) {
        decoder->output.start = decoder->output.end;
        decoder->taken += packed;
        return true;
    }
    const uint8_t *from = decoder_take(decoder, packed);
    if (from && left <= 0) {
        memcpy(to, from, (size_t)bytes);
    }
    return from && (left <= 0 ||
                    decode_block(&(Decoding){from, packed, to, bytes, settings}, decoder->spare));
}
