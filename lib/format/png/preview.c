#include "lib/format/png/preview.h"

#include "lib/base/numbers.h"
#include "lib/base/parallel.h"
#include "lib/base/sorting.h"
#include "lib/base/system.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PERCENTILE_SAMPLES 20011
#define TAIL 0.005
#define FRAMING_BYTES 64 // the signature, the header, and the framing of each chunk
#define FILTER_UP 2

static bool choose_window(const GreyImage *image, PreviewOptions *options, Error *error) {
    const int64_t total = image->height * image->width;
    const int64_t wanted = min64(total, PERCENTILE_SAMPLES);
    double *samples = allocate(wanted, sizeof *samples, error);
    if (!samples) {
        return false;
    }
    int64_t count = 0;
    for (int64_t i = 0; i < wanted; i++) {
        samples[count] = dtype_value(image->dtype, image->pixels, i * total / wanted);
        count += isfinite(samples[count]) != 0;
    }
    const double low = quantile_of(samples, count, TAIL);
    // A few bright pixels on a flat ground get the whole range.
    const double tail = low == quantile_of(samples, count, 1 - TAIL) ? 0 : TAIL;
    options->black = isnan(options->black) ? quantile_of(samples, count, tail) : options->black;
    options->white = isnan(options->white) ? quantile_of(samples, count, 1 - tail) : options->white;
    free(samples);
    return true;
}

typedef struct {
    const GreyImage *image;
    int64_t height, width;
    double black, scale;
    // For each column of the picture, its first column in the image; then the image's width.
    const int64_t *edges;
    uint8_t *grey;
} Picture;

static void add_row(double *restrict sums, const GreyImage *image, int64_t y) {
    const float *floats = (const float *)image->pixels + y * image->width;
    for (int64_t x = 0; image->dtype == DTYPE_FLOAT32 && x < image->width; x++) {
        sums[x] += floats[x];
    }
    for (int64_t x = 0; image->dtype != DTYPE_FLOAT32 && x < image->width; x++) {
        sums[x] += dtype_value(image->dtype, image->pixels, y * image->width + x);
    }
}

// Shrinking averages the pixels under each pixel of the picture; enlarging repeats pixels.
static bool render_rows(void *context, int64_t first, int64_t end, Error *error) {
    const Picture *picture = context;
    const GreyImage *image = picture->image;
    double *sums = allocate(image->width, sizeof *sums, error);
    for (int64_t y = first; sums && y < end; y++) {
        const int64_t top = y * image->height / picture->height;
        const int64_t bottom = max64((y + 1) * image->height / picture->height, top + 1);
        memset(sums, 0, (size_t)image->width * sizeof *sums);
        for (int64_t row = top; row < bottom; row++) {
            add_row(sums, image, row);
        }
        for (int64_t x = 0; x < picture->width; x++) {
            const int64_t left = picture->edges[x];
            double sum = sums[left];
            int64_t right = left + 1;
            for (; right < picture->edges[x + 1]; right++) {
                sum += sums[right];
            }
            const double mean = sum / (double)((bottom - top) * (right - left));
            double level = isfinite(mean) ? (mean - picture->black) * picture->scale + 0.5 : 0;
            level = level < 255 ? level : 255;
            picture->grey[y * picture->width + x] = (uint8_t)(level > 0 ? level : 0);
        }
    }
    free(sums);
    return sums != NULL;
}

static uint8_t *put_number(uint8_t *to, size_t number) {
    for (int shift = 24; shift >= 0; shift -= 8) {
        *to++ = (uint8_t)(number >> shift);
    }
    return to;
}

// Adds the length, type and CRC around the data at `chunk + 8`. Returns where the next chunk goes.
static uint8_t *close_chunk(uint8_t *chunk, const char type[4], size_t length) {
    memcpy(put_number(chunk, length), type, 4);
    return put_number(chunk + 8 + length, libdeflate_crc32(0, chunk + 4, length + 4));
}

static void filter_rows(uint8_t *restrict to, const uint8_t *restrict grey, int64_t height,
                        int64_t width) {
    for (int64_t y = 0; y < height; y++, grey += width, to += width) {
        *to++ = FILTER_UP;
        for (int64_t x = 0; x < width; x++) {
            to[x] = (uint8_t)(grey[x] - (y > 0 ? grey[x - width] : 0));
        }
    }
}

typedef struct {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL1_LARGE];
} Deflater;

// Returns the length. It cannot fail with room for the bytes as they are.
static size_t deflate_quickly(Deflater *deflater, uint8_t *to, size_t room, uint8_t *from,
                              size_t length) {
    struct isal_zstream *stream = &deflater->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = deflater->tables;
    stream->level_buf_size = sizeof deflater->tables;
    stream->gzip_flag = IGZIP_ZLIB;
    stream->end_of_stream = 1;
    stream->next_in = from;
    stream->avail_in = (uint32_t)length;
    stream->next_out = to;
    stream->avail_out = (uint32_t)room;
    isal_deflate_stateless(stream);
    return stream->total_out;
}

// Encodes 8-bit grey with ISA-L. libpng and its zlib would take most of the time of a live
// preview. free() the result.
static void *png_encode(const uint8_t *grey, int64_t height, int64_t width, size_t *length,
                        Error *error) {
    static const uint8_t SIGNATURE[] = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'};
    static const uint8_t GREY_OF_8_BITS[] = {8, 0, 0, 0, 0};
    const size_t filtered_bytes = (size_t)(height * (width + 1));
    const size_t room = libdeflate_zlib_compress_bound(NULL, filtered_bytes);
    Deflater *deflater = allocate(1, sizeof *deflater, error);
    uint8_t *filtered = deflater ? allocate_pages((int64_t)filtered_bytes, error) : NULL;
    uint8_t *png = filtered ? allocate_pages((int64_t)room + FRAMING_BYTES, error) : NULL;
    if (png) {
        filter_rows(filtered, grey, height, width);
        memcpy(png, SIGNATURE, sizeof SIGNATURE);
        uint8_t *chunk = png + sizeof SIGNATURE;
        memcpy(put_number(put_number(chunk + 8, (size_t)width), (size_t)height), GREY_OF_8_BITS,
               sizeof GREY_OF_8_BITS);
        chunk = close_chunk(chunk, "IHDR", 8 + sizeof GREY_OF_8_BITS);
        chunk = close_chunk(chunk, "IDAT",
                            deflate_quickly(deflater, chunk + 8, room, filtered, filtered_bytes));
        *length = (size_t)(close_chunk(chunk, "IEND", 0) - png);
    }
    free(deflater);
    free(filtered);
    return png;
}

void *preview_png(const GreyImage *image, PreviewOptions *options, size_t *length, Error *error) {
    if ((isnan(options->black) || isnan(options->white)) && !choose_window(image, options, error)) {
        return NULL;
    }
    const int64_t longer = max64(image->height, image->width);
    const int64_t size = options->size ? options->size : longer;
    const double span = options->white - options->black;
    Picture picture = {.image = image,
                       .height = max64((image->height * size + longer / 2) / longer, 1),
                       .width = max64((image->width * size + longer / 2) / longer, 1),
                       .black = span != 0 ? options->black : options->black - 0.5,
                       .scale = span != 0 ? 255 / span : 255};
    int64_t *edges = allocate(picture.width + 1, sizeof *edges, error);
    picture.edges = edges;
    picture.grey = allocate_pages(picture.height * picture.width, error);
    void *bytes = NULL;
    if (edges && picture.grey) {
        for (int64_t x = 0; x <= picture.width; x++) {
            edges[x] = x * image->width / picture.width;
        }
        bytes = parallel_for(picture.height, 128, render_rows, &picture, error)
                    ? png_encode(picture.grey, picture.height, picture.width, length, error)
                    : NULL;
    }
    free(picture.grey);
    free(edges);
    return bytes;
}
