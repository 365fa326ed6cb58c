#include "lib/format/strip_writer.h"

#include "lib/base/numbers.h"
#include "lib/base/parallel.h"
#include "lib/base/system.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#define STRIP_BYTES (512 * KIB)
#define LONGEST_ROW (256 * MIB)
#define BATCH_BYTES (16 * MIB)
#define MOST_IN_A_BATCH 256
#define DEFLATE_LEVEL 1 // higher levels take several times as long, and gain little on noisy data

struct StripWriter {
    StripLayout layout;
    StripEncoding encoding;
    StoreStrip store;
    StoreFrame store_frame; // or NULL
    void *context;
    int64_t slot_bytes, slot_count; // a slot has room for a strip, plain or deflated
    char *plain, *deflated;
    Strip strips[MOST_IN_A_BATCH];
    int64_t count; // how many strips of the batch are complete
    Strip next;    // the strip that is being filled
};

bool strip_layout_of(DType dtype, const Shape *shape, StripLayout *layout, Error *error) {
    const int64_t width = shape->dims[shape->ndim - 1];
    const int64_t height = shape->ndim > 1 ? shape->dims[shape->ndim - 2] : 1;
    const int64_t row_bytes = width * dtype_size(dtype);
    // Equal strips leave the least padding.
    const int64_t strips = divide_up(height, max64(STRIP_BYTES / row_bytes, 1));
    *layout = (StripLayout){shape_count(shape) / (height * width), height, width, dtype_size(dtype),
                            divide_up(height, strips)};
    return (row_bytes <= LONGEST_ROW && height <= UINT32_MAX) ||
           FAIL(error, ERROR_TOO_LARGE,
                "The shape %s is too long for a TIFF or for compression. Write plain HDF5 or .npy.",
                shape_text(shape).text);
}

static int64_t bytes_of_rows(const StripLayout *layout, int64_t rows) {
    return rows * layout->width * layout->element_size;
}

StripWriter *strip_writer_new(StripLayout layout, StripEncoding encoding, StoreStrip store,
                              void *context, Error *error) {
    StripWriter *writer = allocate(1, sizeof *writer, error);
    if (!writer) {
        return NULL;
    }
    const int64_t slot_bytes =
        (int64_t)libdeflate_zlib_compress_bound(NULL, (size_t)bytes_of_rows(&layout, layout.rows));
    *writer = (StripWriter){
        layout,
        encoding,
        store,
        .context = context,
        slot_bytes,
        .slot_count =
            encoding == STRIPS_PLAIN ? 1 : clamp64(BATCH_BYTES / slot_bytes, 1, MOST_IN_A_BATCH)};
    if (!(writer->plain = allocate_pages(2 * writer->slot_count * slot_bytes, error))) {
        strip_writer_free(writer);
        return NULL;
    }
    writer->deflated = writer->plain + writer->slot_count * slot_bytes;
    return writer;
}

void strip_writer_free(StripWriter *writer) {
    if (writer) {
        free(writer->plain);
        free(writer);
    }
}

static void shuffle(char *restrict to, const char *restrict from, int64_t count, int64_t size) {
    for (int64_t byte = 0; byte < size; byte++) {
        for (int64_t i = 0; i < count; i++) {
            to[byte * count + i] = from[i * size + byte];
        }
    }
}

static bool deflate_strips(void *context, int64_t first, int64_t end, Error *error) {
    StripWriter *writer = context;
    const StripLayout *layout = &writer->layout;
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(DEFLATE_LEVEL);
    if (!deflater) {
        return FAIL(error, ERROR_OUT_OF_MEMORY, "The system has no memory to compress with.");
    }
    for (int64_t i = first; i < end; i++) {
        Strip *strip = &writer->strips[i];
        char *from = strip->bytes;
        char *to = writer->deflated + i * writer->slot_bytes;
        if (writer->encoding == STRIPS_AS_CHUNKS) {
            const int64_t whole = bytes_of_rows(layout, layout->rows);
            memset(from + strip->length, 0, (size_t)(whole - strip->length));
            shuffle(to, from, whole / layout->element_size, layout->element_size);
            strip->length = whole;
            from = to;
            to = strip->bytes;
        }
        strip->length = (int64_t)libdeflate_zlib_compress(deflater, from, (size_t)strip->length, to,
                                                          (size_t)writer->slot_bytes);
        strip->bytes = to;
    }
    libdeflate_free_compressor(deflater);
    return true;
}

static bool store_batch(StripWriter *writer, Error *error) {
    bool ok = writer->encoding == STRIPS_PLAIN ||
              parallel_compute(writer->count, 128 * KIB / writer->slot_bytes, deflate_strips,
                               writer, error);
    for (int64_t i = 0; ok && i < writer->count; i++) {
        ok = writer->store(writer->context, &writer->strips[i], error);
    }
    writer->count = 0;
    return ok;
}

static bool end_strip(StripWriter *writer, Error *error) {
    const StripLayout *layout = &writer->layout;
    const Strip strip = writer->strips[writer->count++] = writer->next;
    const bool ends_frame = strip.row + layout->rows >= layout->height;
    writer->next =
        (Strip){strip.frame + ends_frame, .row = ends_frame ? 0 : strip.row + layout->rows};
    const bool is_last = writer->next.frame == layout->frames;
    return (!is_last && writer->count < writer->slot_count) || store_batch(writer, error);
}

void strip_writer_store_frames(StripWriter *writer, StoreFrame store) {
    writer->store_frame = store;
}

typedef struct {
    const StripWriter *writer;
    const char *elements; // of the writer's next frame, and those after it
} WholeFrames;

static bool store_frames(void *context, int64_t first, int64_t end, Error *error) {
    const WholeFrames *frames = context;
    const StripWriter *writer = frames->writer;
    const int64_t frame_bytes = bytes_of_rows(&writer->layout, writer->layout.height);
    bool ok = true;
    for (int64_t i = first; ok && i < end; i++) {
        ok = writer->store_frame(writer->context, writer->next.frame + i,
                                 frames->elements + i * frame_bytes, error);
    }
    return ok;
}

bool strip_writer_append(StripWriter *writer, const void *elements, int64_t count, Error *error) {
    const StripLayout *layout = &writer->layout;
    const int64_t bytes = count * layout->element_size;
    const int64_t frame_bytes = bytes_of_rows(layout, layout->height);
    const bool starts_frame = writer->next.row == 0 && writer->next.length == 0;
    const int64_t frames = writer->store_frame && starts_frame ? bytes / frame_bytes : 0;
    if (!parallel_for(frames, STRIP_BYTES / frame_bytes, store_frames,
                      &(WholeFrames){writer, elements}, error)) {
        return false;
    }
    writer->next.frame += frames;
    for (int64_t done = frames * frame_bytes; done < bytes;) {
        Strip *strip = &writer->next;
        const int64_t whole =
            bytes_of_rows(layout, min64(layout->rows, layout->height - strip->row));
        const int64_t taken = min64(whole - strip->length, bytes - done);
        strip->bytes = writer->plain + writer->count * writer->slot_bytes;
        memcpy((char *)strip->bytes + strip->length, (const char *)elements + done, (size_t)taken);
        strip->length += taken;
        done += taken;
        if (strip->length == whole && !end_strip(writer, error)) {
            return false;
        }
    }
    return true;
}
