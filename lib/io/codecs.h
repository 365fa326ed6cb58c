// Undoing the HDF5 filters that detectors use, outside HDF5 and so in any number of threads.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MOST_CODEC_SETTINGS 8

// One chunk on its way through a filter.
typedef struct {
    const uint8_t *from;
    int64_t bytes;
    uint8_t *to;
    int64_t capacity;
    const unsigned *settings; // MOST_CODEC_SETTINGS of them, with zeros for those not given
} Decoding;

typedef struct {
    int filter; // HDF5's number for it
    const char *name;
    // The bytes that it wrote; negative if the chunk is damaged or they do not fit.
    int64_t (*decode)(const Decoding *chunk);
} Codec;

// NULL if there is none.
const Codec *codec_find(int filter);

int64_t decode_bitshuffle(const Decoding *chunk);

static inline int64_t big_endian_at(const uint8_t *bytes, int count) {
    uint64_t value = 0;
    for (int i = 0; i < count; i++) {
        value = value << 8 | bytes[i];
    }
    return (int64_t)value;
}
