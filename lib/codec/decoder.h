// Decoding a chunk a little at a time, straight from its file, in memory that does not grow with
// the chunk. A decoder only goes forwards.
#pragma once

#include "lib/codec/codecs.h"

// A chunk's place in its file, and how to decode it.
typedef struct {
    int descriptor;
    int64_t address, bytes;
    int64_t size;       // once decoded
    const Codec *codec; // one with `advance`; NULL if the bytes are stored as they are
    const unsigned *settings;
} EncodedChunk;

// Part of the chunk's bytes, before or after decoding: those from `start` to `end`.
typedef struct {
    uint8_t *bytes;
    int64_t start, end;
} Excerpt;

typedef struct {
    int64_t block_bytes, block_start, block_end, packed_end;
    int64_t token, literals, match, distance; // of the current sequence; the lengths count down
    bool expects_match;
} Lz4State;

struct Decoder {
    EncodedChunk chunk;
    Excerpt input, output;
    uint8_t *spare; // the codec's own
    int64_t taken;  // of the input
    bool has_ended;
    int read_errno; // 0 unless the file could not be read
    union {
        Lz4State lz4;
        int64_t bitshuffle_block; // in elements
    } state;
};

// The memory to give each decoder. Little of it is touched, unless a codec's blocks are large.
int64_t decoder_room(int64_t size);
void decoder_begin(Decoder *decoder, const EncodedChunk *chunk, uint8_t *room);
// Brings the decoded byte at `position` into the output. False if the chunk is damaged.
bool decoder_reach(Decoder *decoder, int64_t position);
// Decodes the rest, unless the codec's blocks stand alone: some damage shows only at the end.
bool decoder_finish(Decoder *decoder);
// Checks a Fletcher sum at the end of what has not been begun, and leaves it out.
bool decoder_strip_checksum(Decoder *decoder);

// For the codecs. The input, the output and the spare area each hold a block of the chunk's size,
// before or after decoding, and may be overrun by DECODER_SLACK.
#define DECODER_SLACK 512
// The input from `taken` on: `bytes` of it or more, but no more than is left. NULL on failure.
const uint8_t *decoder_fetch(Decoder *decoder, int64_t bytes);
// Just so many bytes, which then count as taken. NULL if they are not there.
const uint8_t *decoder_take(Decoder *decoder, int64_t bytes);
// Just so many bytes from any place, past the input.
bool decoder_read(Decoder *decoder, int64_t start, void *to, int64_t bytes);
// Drops all but `history` bytes of the output, and returns where the next one goes.
uint8_t *decoder_slide(Decoder *decoder, int64_t history);
