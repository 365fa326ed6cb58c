// The TIFF side of a FileArray: the pages of one file or of many, as frames. For lib/io alone.
#pragma once

#include "lib/io/file_array.h"
#include "lib/io/tiff_common.h"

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
    bool is_compressed;
} TiffImage;

bool tiff_has_magic(const char bytes[4]);
// Whether a resolved path is a folder, or a pattern and not a file.
bool tiff_is_series(const Path *path);
// Stamps the files that the array's path stands for, in natural order.
bool tiff_list_series(FileArray *file, const DataRoots *roots, Error *error);
// Finds the pages of the stamped files.
bool tiff_series_open(FileArray *file, Error *error);
void tiff_series_close(TiffSeries *series);
bool tiff_series_read(const FileArray *file, const Box *box, void *dense, Error *error);

bool tiff_open_to_read(TiffFile *tiff, const char *path, Error *error);
// Always false.
bool tiff_refuse_damaged(const TiffFile *tiff, const char *path, Error *error);
// Of the current directory.
bool tiff_describe(TIFF *handle, const char *path, TiffImage *image, Error *error);
