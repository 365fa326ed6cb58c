#include "lib/codec/decoder.h"

#include "lib/base/numbers.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define LEAST_FETCHED (32 * KIB)

// The size of each of the three buffers. Compression makes noisy data larger.
static int64_t buffer_bytes(int64_t size) {
    return round_up(size + size / 8 + 256 * KIB, 4 * KIB);
}

int64_t decoder_room(int64_t size) {
    return 3 * buffer_bytes(size);
}

void decoder_begin(Decoder *decoder, const EncodedChunk *chunk, uint8_t *room) {
    memset(decoder, 0, sizeof *decoder);
    decoder->chunk = *chunk;
    decoder->input.bytes = room;
    decoder->output.bytes = room + buffer_bytes(chunk->size);
    decoder->spare = room + 2 * buffer_bytes(chunk->size);
}

// Keeps only the bytes from `start` on.
static void drop_before(Window *window, int64_t start) {
    if (start >= window->start && start < window->end) {
        memmove(window->bytes, window->bytes + (start - window->start),
                (size_t)(window->end - start));
    } else {
        window->end = start;
    }
    window->start = start;
}

static bool fill(Decoder *decoder, Window *window, int64_t end) {
    while (window->end < end) {
        const ssize_t count =
            pread(decoder->chunk.descriptor, window->bytes + (window->end - window->start),
                  (size_t)(end - window->end), decoder->chunk.address + window->end);
        if (count == 0 || (count < 0 && errno != EINTR)) {
            decoder->read_errno = count < 0 ? errno : 0;
            return false;
        }
        window->end += max64(count, 0);
    }
    return true;
}

static bool fits_in_buffer(const Decoder *decoder, int64_t bytes) {
    return bytes >= 0 && bytes <= buffer_bytes(decoder->chunk.size) - DECODER_SLACK;
}

bool decoder_read(Decoder *decoder, int64_t start, void *to, int64_t bytes) {
    return start >= 0 && fits_in_buffer(decoder, bytes) && start + bytes <= decoder->chunk.bytes &&
           fill(decoder, &(Window){to, start, start}, start + bytes);
}

const uint8_t *decoder_fetch(Decoder *decoder, int64_t bytes) {
    Window *input = &decoder->input;
    const int64_t start = decoder->taken;
    const int64_t left = decoder->chunk.bytes - start;
    bytes = min64(bytes, left);
    if (!fits_in_buffer(decoder, bytes)) {
        return NULL;
    }
    if (start < input->start || start + bytes > input->end) {
        drop_before(input, start);
        if (!fill(decoder, input, start + min64(max64(bytes, LEAST_FETCHED), left))) {
            return NULL;
        }
    }
    return input->bytes + (start - input->start);
}

const uint8_t *decoder_take(Decoder *decoder, int64_t bytes) {
    const uint8_t *taken =
        bytes <= decoder->chunk.bytes - decoder->taken ? decoder_fetch(decoder, bytes) : NULL;
    decoder->taken += taken ? bytes : 0;
    return taken;
}

uint8_t *decoder_slide(Decoder *decoder, int64_t history) {
    Window *output = &decoder->output;
    drop_before(output, max64(output->end - history, output->start));
    return output->bytes + (output->end - output->start);
}

static bool advance_stored(Decoder *decoder, int64_t position) {
    drop_before(&decoder->output, position);
    return decoder->chunk.bytes == decoder->chunk.size &&
           fill(decoder, &decoder->output, min64(position + LEAST_FETCHED, decoder->chunk.size));
}

static bool advance(Decoder *decoder, int64_t position) {
    const Codec *codec = decoder->chunk.codec;
    return !decoder->has_ended && (codec ? codec->advance : advance_stored)(decoder, position) &&
           decoder->output.end <= decoder->chunk.size;
}

bool decoder_reach(Decoder *decoder, int64_t position) {
    bool ok = position >= decoder->output.start && position < decoder->chunk.size;
    while (ok && position >= decoder->output.end) {
        ok = advance(decoder, position);
    }
    return ok;
}

bool decoder_finish(Decoder *decoder) {
    if (!decoder->chunk.codec || decoder->chunk.codec->skips_blocks) {
        return true;
    }
    bool ok = true;
    while (ok && !decoder->has_ended) {
        ok = advance(decoder, decoder->chunk.size);
    }
    return ok && decoder->output.end == decoder->chunk.size;
}

bool decoder_strip_checksum(Decoder *decoder) {
    const int64_t summed = decoder->chunk.bytes - FLETCHER_BYTES;
    Fletcher sums = {0};
    while (decoder->taken < summed) {
        const int64_t count = min64(summed - decoder->taken, LEAST_FETCHED);
        const uint8_t *bytes = decoder_take(decoder, count);
        if (!bytes) {
            return false;
        }
        fletcher_add(&sums, bytes, count);
    }
    const uint8_t *stored = decoder_take(decoder, FLETCHER_BYTES);
    const bool ok = stored && fletcher_matches(&sums, stored);
    decoder->chunk.bytes = summed;
    decoder->taken = decoder->input.start = decoder->input.end = 0;
    return ok;
}
