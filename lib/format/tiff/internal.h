// What the files of the TIFF format share.
#pragma once

#include "lib/format/series/series.h"

#include <tiffio.h>

// common.c
typedef struct {
    TIFF *handle;
    ShortText cause; // the first error that libtiff met, or empty
} TiffFile;

// Takes over the descriptor, whether or not it succeeds. `file` must not move while it is open.
bool tiff_file_open(TiffFile *file, int descriptor, const char *name, const char *mode);
// Accepts a file that is not open.
void tiff_file_close(TiffFile *file);

// pages.c
// What a page's directory says. Strips count as tiles of the page's width.
typedef struct {
    Shape shape, tile;
    StoredType stored; // after decoding, in this machine's byte order
    DType dtype;
    bool is_compressed; // or else in need of decoding
    int bits, samples;
    bool is_planar; // Each sample has strips of its own.
} TiffImage;

bool tiff_find_pages(Reader *file, SeriesFile *member, Error *error);
bool tiff_open_to_read(TiffFile *tiff, const char *path, Error *error);
// Reports a damaged file, and returns false.
bool tiff_refuse_damaged(const TiffFile *tiff, const char *path, Error *error);
// Describes the page in the current directory.
bool tiff_describe(TIFF *handle, const char *path, TiffImage *image, Error *error);

// decode.c has the methods of PageFormat.
bool tiff_decode(const Reader *file, const Page *page, const Box *area, void **handle,
                 Cursor *cursor, void *to, Error *error);
void tiff_close_decoded(void *handle);

// description.c
typedef struct {
    StatedStack stack;
    bool is_truncated; // whether the other pages follow without directories of their own
    Calibration calibration;
    bool has_curve; // ImageJ calibrates the values by something other than a straight line.
} TiffDescription;

// `text` may be NULL.
TiffDescription tiff_description_parse(const char *text, const TiffImage *page);
// Takes the notes and the provenance from a page's description of any form. `text` may be NULL.
void tiff_read_record(Reader *file, const char *text);

// A description in ImageJ's or OME's form holds tomod's record, which is JSON, as one line.
#define IMAGEJ_RECORD "\ntomod="
#define OME_RECORD "<Value>tomod="
typedef struct {
    char *before;         // the record; NULL without memory
    const char *after;    // the record
    const char *reserved; // These characters would be misread within the record.
} TiffWrapping;

// imagej.c and ome.c give a stack of up to four axes its scale and units. free() `before`.
TiffWrapping tiff_imagej_wrapping(const OutputContents *contents, bool is_folder);
TiffWrapping tiff_ome_wrapping(const OutputContents *contents);

// The methods of Format in write.c. See format.h.
bool tiff_write_begin(Writer *file, const OutputContents *contents, Error *error);
bool tiff_write_finish(void *state, const Provenance *provenance, Error *error);
void tiff_write_release(void *state);
bool tiff_is_tomods(const DataRoots *roots, const char *path);
