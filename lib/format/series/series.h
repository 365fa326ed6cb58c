// An array whose frames are the pages of one file or of many. TIFF, FITS, EDF and MRC differ only
// in how their pages are found and decoded. Private to lib/format.
#pragma once

#include "lib/format/format.h"
#include "lib/format/scanner/record.h"
#include "lib/format/series/headers.h"
#include "lib/format/series/names.h"

typedef struct {
    int file; // the index among the reader's stamps
    bool big_endian;
    int64_t place;  // The format finds the page again by this. For 0 it takes the file's first.
    int64_t pixels; // the offset of the pixels if pread can read them; else 0
} Page;

// What all pages must share.
typedef struct {
    Shape shape;
    StoredType stored;
    int64_t decoded_rows; // that are decoded at once, or 0 for plain pixels
} PageLayout;

// What a file says of the stack that it holds, or that it is a part of.
typedef struct {
    int64_t pages;     // 0 if it does not say
    Shape axes;        // along which those pages lie
    bool keeps_axes;   // Otherwise axes of length 1 were left out.
    bool has_channels; // One of those axes is the channel.
} StatedStack;

typedef struct {
    int index; // among the reader's stamps
    int64_t pages;
    StatedStack stack;
} SeriesFile;

typedef struct {
    const char *name;
    const char *endings[6]; // by which a folder's files are chosen
    bool has_headers;       // Its pages may state their angles.
    // Calls series_add_page for each of the file's pages.
    bool (*find_pages)(Reader *reader, SeriesFile *file, Error *error);
    // Reads an area of a page that has no plain pixels. `handle` starts as NULL, and keeps the file
    // open until `close`. Both may be NULL.
    bool (*decode)(const Reader *reader, const Page *page, const Box *area, void **handle,
                   Cursor *cursor, void *to, Error *error);
    void (*close)(void *handle);
} PageFormat;

extern const PageFormat TIFF_PAGES, FITS_PAGES, EDF_PAGES, MRC_PAGES;

typedef struct {
    const PageFormat *format;
    int64_t count, capacity;
    Page *pages;
    Shape axes; // along which the pages lie
    HeaderValues headers;
    ScannerRecord record; // what the headers state
    // The members below are for a folder.
    Path folder;
    FrameFile *files; // in the order of their kinds
    int file_count, file_capacity;
    bool has_only_fields; // All files are flats, or all are darks, so they need no order.
    int64_t *places;
    int64_t known; // So many files are taken to have one page like the first, and are not opened.
} PageSeries;

static inline PageSeries *pages_of(const Reader *reader) {
    return reader->state;
}

// pages.c
// Finds the pages of the stamped files.
bool series_open(Reader *reader, const PageFormat *format, Error *error);
bool series_add_page(Reader *reader, SeriesFile *file, const PageLayout *layout, Page page,
                     Error *error);
// Adds the plain pages that lie end to end from this one on.
bool series_add_stack(Reader *reader, SeriesFile *file, const PageLayout *layout, Page first,
                      int64_t count, Error *error);
void series_close(void *state);

// stack.c
// Opens one file as a reader that has datasets if its pages state their angles.
bool series_open_stack(Reader *reader, const PageFormat *format, const char *dataset, Error *error);
// Makes the angles of the open pages the reader's array.
bool series_open_angles(Reader *reader, Error *error);
bool series_has_angles(const Reader *reader);
extern const CatalogMethods STACK_CATALOG;

// list.c
// NULL unless the name has the ending of a format of pages.
const PageFormat *series_format_of(const char *name);
// Finds the files of a folder or a pattern, and their kinds. With `takes_all`, all are projections.
bool series_list_files(Reader *file, bool takes_all, Error *error);

// esrf.c
// Leaves out the raw flats and darks of an EDF scan that has reduced ones too.
void esrf_prefer_reduced(PageSeries *series);
// Scales a dark that is the sum of several.
bool esrf_average_dark(Reader *reader, Error *error);

// folder.c
bool series_open_folder(Reader *file, const char *dataset, Error *error);
extern const CatalogMethods FOLDER_CATALOG;

// scanner.c
// Makes a reader without a state one of the scan that the header describes.
bool series_open_scanner(Reader *reader, const Path *header, const char *dataset, Error *error);
extern const Format SCANNER_FORMAT;

// The methods of Format, in read.c. See format.h.
bool series_read(const Reader *file, Cursor *cursor, const Box *box, void *dense, Error *error);
bool series_segments(const Reader *file, Segments *segments);
