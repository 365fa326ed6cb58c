// Writing an array whose elements arrive in C order, for formats that keep it in strips of rows:
// TIFF, and HDF5 with compression. The strips are compressed in threads, and stored in order.
#pragma once

#include "lib/array/dtype.h"
#include "lib/array/shape.h"

// An array as frames of its last two axes.
typedef struct {
    int64_t frames, height, width, element_size;
    int64_t rows; // in a strip; the last strip of a frame may have fewer
} StripLayout;

typedef struct {
    int64_t frame, row;
    void *bytes;
    int64_t length;
} Strip;

typedef enum {
    STRIPS_PLAIN,
    STRIPS_DEFLATED,
    STRIPS_AS_CHUNKS // padded to their full size, shuffled and deflated, as HDF5 wants them
} StripEncoding;

typedef bool (*StoreStrip)(void *context, const Strip *strip, Error *error);
typedef bool (*StoreFrame)(void *context, int64_t frame, const void *elements, Error *error);
typedef struct StripWriter StripWriter;

bool strip_layout_of(DType dtype, const Shape *shape, StripLayout *layout, Error *error);
StripWriter *strip_writer_new(StripLayout layout, StripEncoding encoding, StoreStrip store,
                              void *context, Error *error);
// For plain frames that each have a file of their own. Those that arrive whole then go to `store`
// as they are, from several threads at once.
void strip_writer_store_frames(StripWriter *writer, StoreFrame store);
// The call that brings the last element also stores the last strips.
bool strip_writer_append(StripWriter *writer, const void *elements, int64_t count, Error *error);
void strip_writer_free(StripWriter *writer);
