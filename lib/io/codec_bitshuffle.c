// Bitshuffle stores a block of elements as planes: bit 0 of them all, then bit 1, and so on. Each
// block may then be compressed. Debian has it only as an HDF5 plugin, not as a library.

#include "lib/io/codecs.h"

#include "lib/base/numbers.h"

#include <limits.h>
#include <lz4.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum { ELEMENT_SIZE = 2, BLOCK_ELEMENTS, COMPRESSOR }; // among the settings
enum { PLAIN = 0, WITH_LZ4 = 2, WITH_ZSTD = 3 };

// Of the 8 x 8 bits whose rows are the bytes.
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

// The next block's planes, from `*at` on; NULL if it is damaged.
static const uint8_t *next_block(const Decoding *chunk, int64_t *at, uint8_t *room, int64_t bytes) {
    const uint8_t *from = chunk->from + *at;
    if (chunk->settings[COMPRESSOR] == PLAIN) {
        *at += bytes;
        return from;
    }
    const int64_t packed = *at + 4 <= chunk->bytes ? big_endian_at(from, 4) : 0;
    *at += 4 + packed;
    if (*at > chunk->bytes || packed > INT_MAX) {
        return NULL;
    }
    const int64_t made =
        chunk->settings[COMPRESSOR] == WITH_LZ4
            ? LZ4_decompress_safe((const char *)from + 4, (char *)room, (int)packed, (int)bytes)
            : (int64_t)ZSTD_decompress(room, (size_t)bytes, from + 4, (size_t)packed);
    return made == bytes ? room : NULL;
}

int64_t decode_bitshuffle(const Decoding *chunk) {
    const int64_t size = chunk->settings[ELEMENT_SIZE];
    const unsigned compressor = chunk->settings[COMPRESSOR];
    int64_t at = compressor == PLAIN ? 0 : 12;
    if (size == 0 || chunk->bytes < at ||
        (compressor != PLAIN && compressor != WITH_LZ4 && compressor != WITH_ZSTD)) {
        return -1;
    }
    const int64_t total = at ? big_endian_at(chunk->from, 8) : chunk->bytes;
    int64_t block = at ? big_endian_at(chunk->from + 8, 4) / size : chunk->settings[BLOCK_ELEMENTS];
    block = block ? block : max64(8192 / size / 8 * 8, 128);
    if (total < 0 || total > chunk->capacity || block % 8 != 0 || block > INT_MAX / size) {
        return -1;
    }
    const int64_t shuffled = total / size / 8 * 8; // the last few elements are stored as they are
    uint8_t *room = malloc((size_t)(min64(block, shuffled) * size + 1));
    bool ok = room != NULL;
    for (int64_t done = 0; ok && done < shuffled; done += block) {
        const int64_t count = min64(block, shuffled - done);
        const uint8_t *planes = next_block(chunk, &at, room, count * size);
        ok = planes != NULL;
        if (ok) {
            join_planes(chunk->to + done * size, planes, count, size);
        }
    }
    free(room);
    const int64_t rest = total - shuffled * size;
    if (!ok || at + rest > chunk->bytes) {
        return -1;
    }
    memcpy(chunk->to + shuffled * size, chunk->from + at, (size_t)rest);
    return total;
}
