// Decoding a chunk a little at a time, straight from its file, in memory that does not grow with
// the chunk. A decoder only goes forwards.
#pragma once

#include "lib/codec/codecs.h"

// A chunk's place in its file, and how to decode it.
typedef struct {
    int descriptor;
    int64_t address, bytes;
    int64_t size;       // bytes after decoding
    const Codec *codec; // must have `advance`; NULL for uncompressed bytes
    const unsigned *settings;
} EncodedChunk;

// Part of the chunk's bytes, before or after decoding: those from `start` to `end`.
typedef struct {
    uint8_t *bytes;
    int64_t start, end;
} Window;

typedef struct {
    int64_t block_bytes, block_start, block_end, packed_end;
    int64_t token, literals, match, distance; // of the current sequence; the lengths count down
    bool expects_match;
} Lz4State;

struct Decoder {
    EncodedChunk chunk;
    Window input, output;
    uint8_t *spare; // a work buffer for the codec
    int64_t taken;  // how many bytes of the input are consumed
    bool has_ended;
    int read_errno; // 0 unless the file could not be read
    union {
        Lz4State lz4;
        int64_t bitshuffle_block; // in elements
    } state;
};

// The memory to give each decoder. Few of its pages are touched, unless a codec's blocks are large.
int64_t decoder_room(int64_t size);
void decoder_begin(Decoder *decoder, const EncodedChunk *chunk, uint8_t *room);
// Brings the decoded byte at `position` into the output. False if the chunk is damaged.
bool decoder_reach(Decoder *decoder, int64_t position);
// Decodes the rest, because some damage shows only at the end. Skips this for independent blocks.
bool decoder_finish(Decoder *decoder);
// Checks the Fletcher sum at the end of the chunk, and cuts the sum off. Call this before decoding.
bool decoder_strip_checksum(Decoder *decoder);

// For the codecs. The input, the output and the spare buffer each hold a block of the chunk's size,
// before or after decoding, and may be overrun by DECODER_SLACK.
#define DECODER_SLACK 512
// Returns the input from `taken` on: at least `bytes`, or all that is left. NULL on failure.
const uint8_t *decoder_fetch(Decoder *decoder, int64_t bytes);
// Returns exactly `bytes` of the input and consumes them. NULL if they are not there.
const uint8_t *decoder_take(Decoder *decoder, int64_t bytes);
// Reads exactly `bytes` from any place in the chunk, without using the input buffer.
bool decoder_read(Decoder *decoder, int64_t start, void *to, int64_t bytes);
// Drops all but `history` bytes of the output, and returns where the next byte goes.
uint8_t *decoder_slide(Decoder *decoder, int64_t history);
