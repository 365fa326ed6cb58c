#include "lib/io/codecs.h"

#include "lib/base/numbers.h"

#include <blosc.h>
#include <libdeflate.h>
#include <limits.h>
#include <lz4.h>
#include <lzf.h>
#include <stdbool.h>
#include <string.h>
#include <zstd.h>

static int64_t decode_gzip(const Decoding *chunk) {
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    size_t bytes = 0;
    const bool ok =
        inflater && libdeflate_zlib_decompress(inflater, chunk->from, (size_t)chunk->bytes,
                                               chunk->to, (size_t)chunk->capacity, &bytes) == 0;
    libdeflate_free_decompressor(inflater);
    return ok ? (int64_t)bytes : -1;
}

// `size` is a constant at each call, so that the loop can become vector code.
static inline void gather_planes(uint8_t *restrict to, const uint8_t *restrict from, int64_t count,
                                 int64_t size) {
    for (int64_t i = 0; i < count; i++) {
        for (int64_t byte = 0; byte < size; byte++) {
            to[i * size + byte] = from[byte * count + i];
        }
    }
}

static int64_t decode_shuffle(const Decoding *chunk) {
    const int64_t size = chunk->settings[0];
    if (size == 0 || chunk->bytes > chunk->capacity) {
        return -1;
    }
    const int64_t count = chunk->bytes / size;
    if (size == 2) {
        gather_planes(chunk->to, chunk->from, count, 2);
    } else if (size == 4) {
        gather_planes(chunk->to, chunk->from, count, 4);
    } else {
        gather_planes(chunk->to, chunk->from, count, size);
    }
    memcpy(chunk->to + count * size, chunk->from + count * size, (size_t)(chunk->bytes % size));
    return chunk->bytes;
}

// Two sums modulo 65535 over big-endian words, stored after the data.
static int64_t decode_fletcher32(const Decoding *chunk) {
    const int64_t bytes = chunk->bytes - 4;
    if (bytes < 0 || bytes > chunk->capacity) {
        return -1;
    }
    uint64_t sum = 0;
    uint64_t sum_of_sums = 0;
    for (int64_t first = 0; first < bytes; first += MIB) {
        for (int64_t i = first; i < min64(first + MIB, bytes); i += 2) {
            sum += (uint64_t)chunk->from[i] << 8 | (i + 1 < bytes ? chunk->from[i + 1] : 0);
            sum_of_sums += sum;
        }
        sum %= 65535;
        sum_of_sums %= 65535;
    }
    uint16_t stored[2];
    memcpy(stored, chunk->from + bytes, sizeof stored);
    memcpy(chunk->to, chunk->from, (size_t)bytes);
    return stored[0] % 65535 == sum && stored[1] % 65535 == sum_of_sums ? bytes : -1;
}

static int64_t decode_lzf(const Decoding *chunk) {
    const unsigned bytes = lzf_decompress(chunk->from, (unsigned)chunk->bytes, chunk->to,
                                          (unsigned)min64(chunk->capacity, UINT_MAX));
    return bytes > 0 ? (int64_t)bytes : -1;
}

static int64_t decode_blosc(const Decoding *chunk) {
    size_t bytes = 0;
    size_t packed = 0;
    size_t block = 0;
    if (chunk->bytes < BLOSC_MIN_HEADER_LENGTH) {
        return -1;
    }
    blosc_cbuffer_sizes(chunk->from, &bytes, &packed, &block);
    return packed <= (size_t)chunk->bytes && bytes <= (size_t)chunk->capacity &&
                   blosc_cbuffer_validate(chunk->from, packed, &bytes) == 0
               ? blosc_decompress_ctx(chunk->from, chunk->to, bytes, 1)
               : -1;
}

// The whole size and the block size, then each block after its length. A block that did not
// shrink is stored as it is.
static int64_t decode_lz4(const Decoding *chunk) {
    if (chunk->bytes < 12) {
        return -1;
    }
    const int64_t total = big_endian_at(chunk->from, 8);
    const int64_t block = big_endian_at(chunk->from + 8, 4);
    if (total > chunk->capacity || block == 0 || min64(block, total) > INT_MAX) {
        return -1;
    }
    int64_t at = 12;
    for (int64_t done = 0; done < total; done += block) {
        const int64_t wanted = min64(block, total - done);
        const int64_t packed = at + 4 <= chunk->bytes ? big_endian_at(chunk->from + at, 4) : 0;
        const char *from = (const char *)chunk->from + at + 4;
        at += 4 + packed;
        if (at > chunk->bytes || packed > INT_MAX) {
            return -1;
        }
        if (packed == wanted) {
            memcpy(chunk->to + done, from, (size_t)wanted);
        } else if (LZ4_decompress_safe(from, (char *)chunk->to + done, (int)packed, (int)wanted) !=
                   wanted) {
            return -1;
        }
    }
    return total;
}

static int64_t decode_zstd(const Decoding *chunk) {
    const size_t bytes =
        ZSTD_decompress(chunk->to, (size_t)chunk->capacity, chunk->from, (size_t)chunk->bytes);
    return ZSTD_isError(bytes) ? -1 : (int64_t)bytes;
}

static const Codec CODECS[] = {
    {1, "gzip", decode_gzip},
    {2, "shuffle", decode_shuffle},
    {3, "fletcher32", decode_fletcher32},
    {32000, "LZF", decode_lzf},
    {32001, "Blosc", decode_blosc},
    {32004, "LZ4", decode_lz4},
    {32008, "bitshuffle", decode_bitshuffle},
    {32015, "Zstandard", decode_zstd},
};

const Codec *codec_find(int filter) {
    for (size_t i = 0; i < COUNT_OF(CODECS); i++) {
        if (CODECS[i].filter == filter) {
            return &CODECS[i];
        }
    }
    return NULL;
}
