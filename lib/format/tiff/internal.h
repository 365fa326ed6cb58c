// What the files of the TIFF format share.
#pragma once

#include "lib/format/format.h"
#include "lib/format/tiff/names.h"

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

// description.c
typedef struct {
    int64_t pages;     // in the stack that starts here; 0 if the description does not say
    Shape axes;        // the axes along which those pages lie, without axes of length 1
    bool has_channels; // whether one of those axes is the channel
    bool is_truncated; // whether the other pages follow without directories of their own
    Calibration calibration;
    bool has_curve; // ImageJ calibrates the values by something other than a straight line.
} TiffDescription;

// `text` may be NULL. `page` is the shape of the page, and `dtype` its type.
TiffDescription tiff_description_parse(const char *text, const Shape *page, DType dtype);

// imagej.c. free() these results, which are NULL without memory.
// The lines that give a stack of three or four axes its scale and units.
char *tiff_imagej_header(const OutputContents *contents, bool is_folder);
// Adds tomod's record, which is JSON, as one more line.
char *tiff_imagej_description(const char *header, const char *record);
// Takes the notes and the provenance from a page's description of either form. `text` may be NULL.
void tiff_read_record(Reader *file, const char *text);

// series.c
typedef struct {
    int file;        // the index among the reader's stamps
    bool big_endian; // the byte order of the file
    int64_t
        directory;  // the offset of the page's directory, or 0 for the first if that is not known
    int64_t pixels; // the offset of the pixels if they are contiguous and uncompressed; else 0
} TiffPage;

typedef struct {
    int64_t count, capacity;
    TiffPage *pages;
    Shape axes; // along which the pages lie
    // The members below are for a folder.
    Path folder;
    FrameFile *files; // in the order of their kinds
    int file_count, file_capacity;
    bool has_only_fields; // All files are flats, or all are darks, so they need no order.
    int64_t *places;
    int64_t known; // So many files are taken to have one page like the first, and are not opened.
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
// Reports a damaged file, and returns false.
bool tiff_refuse_damaged(const TiffFile *tiff, const char *path, Error *error);
// Describes the page in the current directory.
bool tiff_describe(TIFF *handle, const char *path, TiffImage *image, Error *error);

// list.c
// Finds the files of a folder or a pattern, and their kinds. With `takes_all`, all are projections.
bool tiff_list_files(Reader *file, bool takes_all, Error *error);

// folder.c
bool tiff_folder_open(Reader *file, const char *dataset, Error *error);
extern const CatalogMethods TIFF_FOLDER_CATALOG;

// scanner.c
// Makes a reader without a state one of the scan that the header describes.
bool tiff_scanner_open(Reader *reader, const Path *header, const char *dataset, Error *error);
extern const Format TIFF_SCANNER_FORMAT;

// The methods of Format, in read.c and write.c. See format.h.
bool tiff_series_read(const Reader *file, Cursor *cursor, const Box *box, void *dense,
                      Error *error);
bool tiff_series_segments(const Reader *file, Segments *segments);
bool tiff_write_begin(Writer *file, const OutputContents *contents, Error *error);
bool tiff_write_finish(void *state, const Provenance *provenance, Error *error);
void tiff_write_release(void *state);
bool tiff_is_tomods(const DataRoots *roots, const char *path);
