// LZF and LZ4, which both alternate literal bytes with matches: copies of earlier output. Their
// libraries cannot pause within a chunk, so this file also has streaming decoders.

#include "lib/codec/decoder.h"

#include "lib/base/numbers.h"

#include <limits.h>
#include <lz4.h>
#include <lzf.h>
#include <string.h>

#define STRIDE 16 // bytes copied at a time; a copy may overrun by this much

#define LZF_HISTORY (8 * KIB)
#define LZF_STEP (32 * KIB)
#define LZF_MOST_LITERALS 32

#define LZ4_HISTORY (64 * KIB)
#define LZ4_STEP (64 * KIB)
#define LZ4_HEADER 12
#define LZ4_LEAST_MATCH 4
#define LZ4_LONG 15 // a token's length that continues in further bytes

// A match may overlap its source. The pattern then repeats, and each step copies twice as much.
static inline void copy_match(uint8_t *to, int64_t distance, int64_t length) {
    const uint8_t *from = to - distance;
    const uint8_t *end = to + length;
    do {
        memmove(to, from, STRIDE);
        if (to - from >= STRIDE) {
            from += STRIDE;
            to += STRIDE;
        } else {
            to += to - from;
        }
    } while (to < end);
}

int64_t decode_lzf(const Decoding *chunk) {
    const unsigned bytes = lzf_decompress(chunk->from, (unsigned)chunk->bytes, chunk->to,
                                          (unsigned)min64(chunk->capacity, UINT_MAX));
    return bytes > 0 ? (int64_t)bytes : -1;
}

// A byte under 32 counts literals. Any other byte has a match's length in its top three bits; if
// all three are set, the next byte adds to the length. The low five bits and one more byte are the
// distance.
bool advance_lzf(Decoder *decoder, int64_t position) {
    (void)position;
    const uint8_t *const first = decoder_fetch(decoder, KIB);
    if (!first) {
        return false;
    }
    const bool is_last = decoder->input.end == decoder->chunk.bytes;
    const uint8_t *const end = first + (decoder->input.end - decoder->taken);
    const uint8_t *const safe_end = is_last ? end : end - LZF_MOST_LITERALS;
    const uint8_t *const oldest = decoder->output.bytes;
    uint8_t *const start = decoder_slide(decoder, LZF_HISTORY);
    const uint8_t *from = first;
    uint8_t *to = start;
    while (from < safe_end && to < start + LZF_STEP) {
        const int64_t control = *from++;
        if (control < LZF_MOST_LITERALS) {
            memcpy(to, from, LZF_MOST_LITERALS);
            from += control + 1;
            to += control + 1;
            continue;
        }
        const int64_t is_long = control >> 5 == 7;
        const int64_t length = (control >> 5) + is_long * *from + 2;
        from += is_long;
        const int64_t distance = ((control & 31) << 8 | *from++) + 1;
        if (distance > to - oldest) {
            return false;
        }
        copy_match(to, distance, length);
        to += length;
    }
    decoder->taken += from - first;
    decoder->output.end += to - start;
    decoder->has_ended = is_last && from == end;
    return from <= end;
}

// A chunk holds its decoded size and the block size, then each block's length and bytes. A block
// that did not shrink is stored as it is.
int64_t decode_lz4(const Decoding *chunk) {
    if (chunk->bytes < LZ4_HEADER) {
        return -1;
    }
    const int64_t total = big_endian_at(chunk->from, 8);
    const int64_t block = big_endian_at(chunk->from + 8, 4);
    if (total > chunk->capacity || block == 0 || min64(block, total) > INT_MAX) {
        return -1;
    }
    int64_t at = LZ4_HEADER;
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

// Returns a negative number at the end of the input.
static inline int64_t next_byte(Decoder *decoder) {
    if (decoder->taken < decoder->input.end) {
        return decoder->input.bytes[decoder->taken++ - decoder->input.start];
    }
    const uint8_t *byte = decoder_take(decoder, 1);
    return byte ? *byte : -1;
}

// Adds the further bytes to a token's length. Returns a negative number if the input ends.
static inline int64_t whole_length(Decoder *decoder, int64_t in_token) {
    int64_t length = in_token;
    for (int64_t more = in_token == LZ4_LONG ? UINT8_MAX : 0; more == UINT8_MAX;) {
        more = next_byte(decoder);
        length = more < 0 ? -1 : length + more;
    }
    return length;
}

static bool begin_lz4_block(Decoder *decoder, Lz4State *state) {
    const int64_t size = decoder->chunk.size;
    if (decoder->taken == 0) {
        const uint8_t *header = decoder_take(decoder, LZ4_HEADER);
        if (!header || big_endian_at(header, 8) != size) {
            return false;
        }
        state->block_bytes = big_endian_at(header + 8, 4);
        state->packed_end = decoder->taken;
    }
    if (decoder->taken != state->packed_end || state->block_bytes == 0) {
        return false;
    }
    decoder->has_ended = state->block_end == size;
    const uint8_t *length = decoder->has_ended ? NULL : decoder_take(decoder, 4);
    if (length) {
        const int64_t packed = big_endian_at(length, 4);
        const int64_t wanted = min64(state->block_bytes, size - state->block_end);
        *state = (Lz4State){state->block_bytes, state->block_end, state->block_end + wanted,
                            decoder->taken + packed, .literals = packed == wanted ? wanted : 0};
    }
    return length || decoder->has_ended;
}

// A sequence is a token with both lengths, the literals, and the match's distance. The last
// sequence of a block has no match.
static inline bool read_lz4_lengths(Decoder *decoder, Lz4State *state, int64_t made) {
    state->expects_match = !state->expects_match;
    if (state->expects_match) {
        state->token = next_byte(decoder);
        state->literals = state->token < 0 ? -1 : whole_length(decoder, state->token >> 4);
        return state->literals >= 0 && state->literals <= state->block_end - made;
    }
    const int64_t low = next_byte(decoder);
    state->distance = low + 256 * next_byte(decoder);
    state->match = whole_length(decoder, state->token & LZ4_LONG) + LZ4_LEAST_MATCH;
    return state->distance > 0 && state->distance <= made - state->block_start &&
           state->match >= LZ4_LEAST_MATCH && state->match < state->block_end - made;
}

bool advance_lz4(Decoder *decoder, int64_t position) {
    (void)position;
    Lz4State state = decoder->state.lz4;
    uint8_t *to = decoder_slide(decoder, LZ4_HISTORY);
    int64_t made = decoder->output.end;
    const int64_t limit = made + LZ4_STEP;
    bool ok = true;
    while (ok && made < limit && !decoder->has_ended) {
        int64_t count = 0;
        if (state.literals > 0) {
            ok = decoder->taken < decoder->input.end ||
                 (decoder_fetch(decoder, 1) && decoder->taken < decoder->input.end);
            count = min64(min64(state.literals, limit - made), decoder->input.end - decoder->taken);
            const uint8_t *from = decoder->input.bytes + (decoder->taken - decoder->input.start);
            for (int64_t done = 0; done < count; done += STRIDE) {
                memcpy(to + done, from + done, STRIDE);
            }
            decoder->taken += count;
            state.literals -= count;
        } else if (state.match > 0) {
            count = min64(state.match, limit - made);
            copy_match(to, state.distance, count);
            state.match -= count;
        } else {
            ok = made == state.block_end ? begin_lz4_block(decoder, &state)
                                         : read_lz4_lengths(decoder, &state, made);
        }
        to += count;
        made += count;
    }
    decoder->state.lz4 = state;
    decoder->output.end = made;
    return ok;
}
