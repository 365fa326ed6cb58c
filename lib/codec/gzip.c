// libdeflate starts faster on a small chunk, but decodes only whole chunks. ISA-L can pause and
// resume, at twice the speed of zlib.

#include "lib/codec/decoder.h"

#include "lib/base/numbers.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>

#define STEP (64 * KIB)

int64_t decode_gzip(const Decoding *chunk) {
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    size_t bytes = 0;
    const bool ok =
        inflater && libdeflate_zlib_decompress(inflater, chunk->from, (size_t)chunk->bytes,
                                               chunk->to, (size_t)chunk->capacity, &bytes) == 0;
    libdeflate_free_decompressor(inflater);
    return ok ? (int64_t)bytes : -1;
}

bool advance_gzip(Decoder *decoder, int64_t position) {
    (void)position;
    struct inflate_state *inflater = (struct inflate_state *)decoder->spare;
    if (decoder->taken == 0) {
        isal_inflate_init(inflater);
        inflater->crc_flag = ISAL_ZLIB;
    }
    inflater->next_in = (uint8_t *)decoder_fetch(decoder, KIB);
    inflater->avail_in = (uint32_t)(decoder->input.end - decoder->taken);
    inflater->next_out = decoder_slide(decoder, 0);
    inflater->avail_out = STEP;
    if (!inflater->next_in || isal_inflate(inflater) != ISAL_DECOMP_OK) {
        return false;
    }
    const int64_t taken = decoder->input.end - decoder->taken - inflater->avail_in;
    const int64_t made = STEP - inflater->avail_out;
    decoder->taken += taken;
    decoder->output.end += made;
    decoder->has_ended = inflater->block_state == ISAL_BLOCK_FINISH;
    return taken > 0 || made > 0 || decoder->has_ended;
}
