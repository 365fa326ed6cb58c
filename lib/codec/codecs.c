#include "lib/codec/codecs.h"

#include "lib/base/numbers.h"

#include <string.h>
#include <zstd.h>

// `size` is a constant at most calls, so that the loop can become vector code.
static inline void gather(uint8_t *restrict to, const uint8_t *const *restrict planes,
                          int64_t count, int64_t size) {
    for (int64_t i = 0; i < count; i++) {
        for (int64_t byte = 0; byte < size; byte++) {
            to[i * size + byte] = planes[byte][i];
        }
    }
}

void gather_planes(uint8_t *to, const uint8_t *const *planes, int64_t count, int64_t size) {
    if (size == 1) {
        memcpy(to, planes[0], (size_t)count);
    } else if (size == 2) {
        gather(to, planes, count, 2);
    } else if (size == 4) {
        gather(to, planes, count, 4);
    } else {
        gather(to, planes, count, size);
    }
}

static int64_t decode_shuffle(const Decoding *chunk) {
    const int64_t size = chunk->settings[0];
    if (size == 0 || size > MOST_PLANES || chunk->bytes > chunk->capacity) {
        return -1;
    }
    const int64_t count = chunk->bytes / size;
    const uint8_t *planes[MOST_PLANES];
    for (int64_t byte = 0; byte < size; byte++) {
        planes[byte] = chunk->from + byte * count;
    }
    gather_planes(chunk->to, planes, count, size);
    memcpy(chunk->to + count * size, chunk->from + count * size, (size_t)(chunk->bytes % size));
    return chunk->bytes;
}

void fletcher_add(Fletcher *sums, const uint8_t *bytes, int64_t count) {
    uint64_t sum = sums->sum;
    uint64_t sum_of_sums = sums->sum_of_sums;
    for (int64_t first = 0; first < count; first += MIB) {
        for (int64_t i = first; i < min64(first + MIB, count); i += 2) {
            sum += (uint64_t)bytes[i] << 8 | (i + 1 < count ? bytes[i + 1] : 0);
            sum_of_sums += sum;
        }
        sum %= 65535;
        sum_of_sums %= 65535;
    }
    *sums = (Fletcher){sum, sum_of_sums};
}

bool fletcher_matches(const Fletcher *sums, const uint8_t stored[FLETCHER_BYTES]) {
    uint16_t words[2];
    memcpy(words, stored, sizeof words);
    return words[0] % 65535 == sums->sum && words[1] % 65535 == sums->sum_of_sums;
}

static int64_t decode_fletcher32(const Decoding *chunk) {
    const int64_t bytes = chunk->bytes - FLETCHER_BYTES;
    if (bytes < 0 || bytes > chunk->capacity) {
        return -1;
    }
    Fletcher sums = {0};
    fletcher_add(&sums, chunk->from, bytes);
    memcpy(chunk->to, chunk->from, (size_t)bytes);
    return fletcher_matches(&sums, chunk->from + bytes) ? bytes : -1;
}

static int64_t decode_zstd(const Decoding *chunk) {
    const size_t bytes =
        ZSTD_decompress(chunk->to, (size_t)chunk->capacity, chunk->from, (size_t)chunk->bytes);
    return ZSTD_isError(bytes) ? -1 : (int64_t)bytes;
}

static const Codec CODECS[] = {
    {1, .name = "gzip", decode_gzip, advance_gzip},
    {SHUFFLE_FILTER, .name = "shuffle", decode_shuffle},
    {FLETCHER_FILTER, .name = "fletcher32", decode_fletcher32},
    {32000, .name = "LZF", decode_lzf, advance_lzf},
    {32001, .skips_blocks = true, "Blosc", decode_blosc, advance_blosc},
    {32004, .name = "LZ4", decode_lz4, advance_lz4},
    {32008, .skips_blocks = true, "bitshuffle", decode_bitshuffle, advance_bitshuffle},
    {32015, .name = "Zstandard", decode_zstd},
};

const Codec *codec_find(int filter) {
    for (size_t i = 0; i < COUNT_OF(CODECS); i++) {
        if (CODECS[i].filter == filter) {
            return &CODECS[i];
        }
    }
    return NULL;
}
