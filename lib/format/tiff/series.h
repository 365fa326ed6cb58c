// Finding the pages of one TIFF file or of many, and checking that they are alike.
#pragma once

#include "lib/format/format.h"
#include "lib/format/tiff/common.h"

typedef struct {
    int file;          // among the array's stamps
    bool big_endian;   // is the file
    int64_t directory; // its offset
    int64_t pixels;    // their offset if they lie in one piece, uncompressed; else 0
} TiffPage;

typedef struct TiffSeries {
    int64_t count, capacity;
    TiffPage *pages;
    Shape axes; // along which the pages lie
} TiffSeries;

// What a page's directory says. Strips count as tiles of the page's width.
typedef struct {
    Shape shape, tile;
    StoredType stored; // as libtiff decodes it, in this machine's byte order
    DType dtype;
    bool is_compressed;
} TiffImage;

static inline TiffSeries *tiff_of(const Reader *reader) {
    return reader->state;
}

// Finds the pages of the stamped files.
bool tiff_series_open(Reader *file, Error *error);
void tiff_series_close(void *state);

bool tiff_open_to_read(TiffFile *tiff, const char *path, Error *error);
// Always false.
bool tiff_refuse_damaged(const TiffFile *tiff, const char *path, Error *error);
// Of the current directory.
bool tiff_describe(TIFF *handle, const char *path, TiffImage *image, Error *error);
