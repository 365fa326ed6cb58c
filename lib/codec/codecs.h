// Undoing the HDF5 filters that detectors use, outside HDF5 and so in any number of threads.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MOST_CODEC_SETTINGS 8
#define MOST_PLANES 32 // the bytes of the largest number
#define FLETCHER_BYTES 4

enum { SHUFFLE_FILTER = 2, FLETCHER_FILTER = 3 };

typedef struct Decoder Decoder;

// One chunk on its way through a filter.
typedef struct {
    const uint8_t *from;
    int64_t bytes;
    uint8_t *to;
    int64_t capacity;
    const unsigned *settings; // MOST_CODEC_SETTINGS of them, with zeros for those not given
} Decoding;

typedef struct {
    int filter;        // HDF5's number for the filter
    bool skips_blocks; // blocks are independent, so `advance` decodes only the needed ones
    const char *name;
    // Returns the decoded size; negative if the chunk is damaged or the output does not fit.
    int64_t (*decode)(const Decoding *chunk);
    // Decodes some more, towards `position`; see decoder.h. NULL if the codec cannot stream.
    bool (*advance)(Decoder *decoder, int64_t position);
} Codec;

// Returns NULL if tomod has no codec for the filter.
const Codec *codec_find(int filter);

int64_t decode_bitshuffle(const Decoding *chunk);
int64_t decode_blosc(const Decoding *chunk);
int64_t decode_gzip(const Decoding *chunk);
int64_t decode_lz4(const Decoding *chunk);
int64_t decode_lzf(const Decoding *chunk);
bool advance_bitshuffle(Decoder *decoder, int64_t position);
bool advance_blosc(Decoder *decoder, int64_t position);
bool advance_gzip(Decoder *decoder, int64_t position);
bool advance_lz4(Decoder *decoder, int64_t position);
bool advance_lzf(Decoder *decoder, int64_t position);

// Undoes a shuffle: plane k has byte k of each of the `count` elements.
void gather_planes(uint8_t *to, const uint8_t *const *planes, int64_t count, int64_t size);

// Two sums modulo 65535 over big-endian words, stored after the data.
typedef struct {
    uint64_t sum, sum_of_sums;
} Fletcher;

// `count` may be odd only in the last call.
void fletcher_add(Fletcher *sums, const uint8_t *bytes, int64_t count);
bool fletcher_matches(const Fletcher *sums, const uint8_t stored[FLETCHER_BYTES]);

static inline int64_t big_endian_at(const uint8_t *bytes, int count) {
    uint64_t value = 0;
    for (int i = 0; i < count; i++) {
        value = value << 8 | bytes[i];
    }
    return (int64_t)value;
}
