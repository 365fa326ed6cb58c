// The input is a recipe for a chunk: its codec, its runs of bytes, and damage to it once packed.
// Decoding it in bands must agree with the library that decodes it whole.

#include "tests/fuzz/fuzz.h"

#include "lib/base/numbers.h"
#include "lib/codec/decoder.h"

#include <blosc.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lzf.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_PLAIN (300 * KIB)
#define MOST_PACKED (4 * MOST_PLAIN)

enum { GZIP = 1, LZF = 32000, BLOSC = 32001, LZ4 = 32004, BITSHUFFLE = 32008 };

typedef struct {
    const uint8_t *bytes;
    size_t left;
} Recipe;

// Zeros follow its end.
static int64_t draw(Recipe *recipe, int bytes) {
    int64_t number = 0;
    for (; bytes > 0 && recipe->left > 0; bytes--, recipe->left--) {
        number = number << 8 | *recipe->bytes++;
    }
    return number;
}

static int64_t make_plain(Recipe *recipe, uint8_t *plain) {
    int64_t size = 0;
    uint32_t noise = 1;
    for (int64_t runs = 1 + draw(recipe, 1) % 16; runs > 0; runs--) {
        const int64_t distance = draw(recipe, 2);
        for (const int64_t end = min64(size + 1 + draw(recipe, 2), MOST_PLAIN); size < end;
             size++) {
            noise = noise * 1664525 + 1013904223;
            plain[size] = distance > 0 && distance <= size
                              ? plain[size - distance]
                              : (uint8_t)(noise >> (24 + distance % 8));
        }
    }
    return size;
}

static void put_big_endian(uint8_t *to, int64_t value, int count) {
    for (int i = 0; i < count; i++) {
        to[i] = (uint8_t)(value >> 8 * (count - 1 - i));
    }
}

// Bitshuffle's blocks are framed as LZ4's are, but never stored, and its last few bytes are plain.
static int64_t pack_blocks(int filter, const uint8_t *plain, int64_t size, int64_t block,
                           uint8_t *packed) {
    const int64_t framed = filter == BITSHUFFLE ? size - size % 16 : size;
    put_big_endian(packed, size, 8);
    put_big_endian(packed + 8, block, 4);
    int64_t at = 12;
    for (int64_t done = 0; done < framed; done += block) {
        const int count = (int)min64(block, framed - done);
        char *to = (char *)packed + at + 4;
        int bytes =
            LZ4_compress_default((const char *)plain + done, to, count, LZ4_compressBound(count));
        if (filter == LZ4 && bytes >= count) {
            bytes = count;
            memcpy(to, plain + done, (size_t)count);
        }
        put_big_endian(packed + at, bytes, 4);
        at += 4 + bytes;
    }
    memcpy(packed + at, plain + framed, (size_t)(size - framed));
    return at + size - framed;
}

static int64_t pack(int filter, int64_t choice, const uint8_t *plain, int64_t size,
                    uint8_t *packed) {
    const int64_t block = (64 + choice % 4 * 16) << (choice / 4 % 14);
    if (filter == GZIP) {
        struct libdeflate_compressor *deflater = libdeflate_alloc_compressor((int)choice % 7);
        const size_t bytes =
            libdeflate_zlib_compress(deflater, plain, (size_t)size, packed, MOST_PACKED);
        libdeflate_free_compressor(deflater);
        return (int64_t)bytes;
    }
    if (filter == BLOSC) {
        return blosc_compress_ctx((int)choice % 5, (int)choice % 3, 2, (size_t)size, plain, packed,
                                  MOST_PACKED, choice < 128 ? "lz4" : "blosclz", (size_t)block, 1);
    }
    return filter == LZF ? lzf_compress(plain, (unsigned)size, packed, MOST_PACKED)
                         : pack_blocks(filter, plain, size, block, packed);
}

// From `first` to the end. Returns whether it found the chunk sound.
static bool decode_in_bands(const EncodedChunk *chunk, int64_t first, uint8_t *to) {
    uint8_t *room = malloc((size_t)decoder_room(chunk->size));
    REQUIRE(room);
    Decoder decoder;
    decoder_begin(&decoder, chunk, room);
    int64_t done = first;
    for (; done < chunk->size && decoder_reach(&decoder, done); done = decoder.output.end) {
        memcpy(to + done, decoder.output.bytes + (done - decoder.output.start),
               (size_t)(decoder.output.end - done));
    }
    const bool ok = done == chunk->size && decoder_finish(&decoder);
    free(room);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const int FILTERS[] = {GZIP, LZF, BLOSC, LZ4, BITSHUFFLE};
    static const unsigned SETTINGS[MOST_CODEC_SETTINGS] = {0, 0, 2, 0, 2};
    static uint8_t plain[MOST_PLAIN];
    static uint8_t packed[MOST_PACKED];
    static uint8_t whole[MOST_PLAIN];
    static uint8_t banded[MOST_PLAIN];
    Recipe recipe = {data, size};
    const int filter = FILTERS[draw(&recipe, 1) % COUNT_OF(FILTERS)];
    EncodedChunk chunk = {memfd_create("chunk", 0), .size = make_plain(&recipe, plain),
                          .codec = codec_find(filter), .settings = SETTINGS};
    chunk.bytes = pack(filter, draw(&recipe, 1), plain, chunk.size, packed);
    REQUIRE(chunk.size > 0 && chunk.bytes > 0);
    const int64_t first = draw(&recipe, 3) % chunk.size;
    const bool is_damaged = recipe.left > 0;
    chunk.bytes = max64(chunk.bytes - draw(&recipe, 1), 1);
    while (recipe.left > 0) {
        const int64_t place = draw(&recipe, 3) % chunk.bytes;
        packed[place] = (uint8_t)draw(&recipe, 1);
    }
    REQUIRE(write(chunk.descriptor, packed, (size_t)chunk.bytes) == chunk.bytes);
    const bool is_sound = decode_in_bands(&chunk, first, banded);
    close(chunk.descriptor);
    const bool is_whole = chunk.codec->decode(&(Decoding){packed, chunk.bytes, whole, chunk.size,
                                                          SETTINGS}) == chunk.size;
    REQUIRE(is_damaged || (is_sound && is_whole));
    REQUIRE(!is_sound || !is_whole ||
            memcmp(whole + first, banded + first, (size_t)(chunk.size - first)) == 0);
    return 0;
}
