// A Blosc chunk is a header, the start of each block, and the blocks in any order.

#include "lib/codec/decoder.h"

#include "lib/base/numbers.h"

#include <blosc.h>
#include <string.h>

typedef struct {
    uint8_t version, compressor_version, flags, element_size;
    int32_t size, block_bytes, packed_bytes;
} Header;

_Static_assert(sizeof(Header) == BLOSC_MIN_HEADER_LENGTH, "as it is stored");

int64_t decode_blosc(const Decoding *chunk) {
    size_t bytes = 0;
    size_t packed = 0;
    size_t block = 0;
    if (chunk->bytes < BLOSC_MIN_HEADER_LENGTH) {
        return -1;
    }
    blosc_cbuffer_sizes(chunk->from, &bytes, &packed, &block);
    return packed <= (size_t)chunk->bytes && bytes <= (size_t)chunk->capacity &&
                   blosc_cbuffer_validate(chunk->from, packed, &bytes) == 0
               ? blosc_decompress_ctx(chunk->from, chunk->to,
                                      (size_t)min64(chunk->capacity, INT32_MAX), 1)
               : -1;
}

// Blocks are stored in any order, so a block ends at the nearest later start of a block.
static bool find_block(Decoder *decoder, const Header *header, int64_t index, int64_t *start,
                       int64_t *end) {
    const int64_t count = divide_up(header->size, header->block_bytes);
    const uint8_t *starts = decoder->input.bytes;
    int32_t place = 0;
    if (!decoder_read(decoder, sizeof *header, decoder->input.bytes,
                      count * (int64_t)sizeof place)) {
        return false;
    }
    memcpy(&place, starts + index * sizeof place, sizeof place);
    *start = place;
    *end = header->packed_bytes;
    for (int64_t other = 0; other < count; other++) {
        memcpy(&place, starts + other * sizeof place, sizeof place);
        *end = place > *start ? min64(*end, place) : *end;
    }
    return *start < *end;
}

// The library gets each block as a chunk of its own.
bool advance_blosc(Decoder *decoder, int64_t position) {
    Header header;
    if (!decoder_read(decoder, 0, &header, sizeof header) || header.size != decoder->chunk.size ||
        header.block_bytes <= 0 || header.block_bytes > header.size ||
        header.packed_bytes > decoder->chunk.bytes) {
        return false;
    }
    Window *output = &decoder->output;
    const int64_t index = position / header.block_bytes;
    output->start = output->end = index * header.block_bytes;
    const int64_t size = min64(header.block_bytes, header.size - output->start);
    if (header.flags & BLOSC_MEMCPYED) {
        output->end += size;
        return header.packed_bytes == header.size + (int64_t)sizeof header &&
               decoder_read(decoder, (int64_t)sizeof header + output->start, output->bytes, size);
    }
    int64_t start = 0;
    int64_t end = 0;
    const int32_t new_start = sizeof header + sizeof new_start;
    if (!find_block(decoder, &header, index, &start, &end) ||
        !decoder_read(decoder, start, decoder->spare + new_start, end - start)) {
        return false;
    }
    header.size = (int32_t)size;
    header.packed_bytes = (int32_t)(new_start + end - start);
    memcpy(decoder->spare, &header, sizeof header);
    memcpy(decoder->spare + sizeof header, &new_start, sizeof new_start);
    output->end += size;
    return decode_blosc(&(Decoding){decoder->spare, header.packed_bytes, output->bytes,
                                    .capacity = header.block_bytes}) == size;
}
