// What a format implements, and the insides of a reader and a writer. Private to lib/format.
#pragma once

#include "lib/base/numbers.h"
#include "lib/file/raw_array.h"
#include "lib/format/catalog.h"
#include "lib/format/segments.h"
#include "lib/format/strip_writer.h"
#include "lib/format/writer.h"

#define HEAD_BYTES 212 // at the start of a file, which identify its format; a NUL follows them
#define LONGEST_NOTES (4 * MIB) // enough for a centre in each row, and the history

typedef struct {
    bool (*list)(const Reader *reader, Listing listing, CatalogVisitor visit, void *context,
                 Error *error);
    bool (*has)(const Reader *reader, const char *name);
    CatalogEntry (*find)(const Reader *reader, const char *name);
    // This is NULL if the format has no strings.
    ShortText (*text)(const Reader *reader, const char *name, const char *attribute);
    bool (*open)(Reader *reader, Error *error); // The dataset's name is in the reader's info.
} CatalogMethods;

// Reads a box of the array as it is stored. The steps are positive. `cursor` may be NULL.
typedef bool (*ReadMethod)(const Reader *reader, Cursor *cursor, const Box *box, void *dense,
                           Error *error);

struct Format {
    const char *name;
    const char *description; // completes "The file is ..." in messages
    FormatTraits traits;

    // The methods for reading run in a parser process. This one runs once before any is forked, and
    // adds the folders of the format's plugins. It may be NULL.
    void (*prepare)(DataRoots *libraries);
    // Whether a file with this start is in the format. NULL accepts every file.
    bool (*recognises)(const char *path, const char *head);
    // Fills in the reader, whose path is set. With a catalog, this opens only the file.
    bool (*open)(Reader *reader, const char *dataset, Error *error);
    void (*close)(void *state);
    // Appends the array's segments, whose paths belong to the reader. False if some of the array
    // does not lie in segments. This may be NULL.
    bool (*find_segments)(const Reader *reader, Segments *segments);
    const CatalogMethods *catalog; // NULL for a format without datasets
    bool has_columns;              // whether "dataset" names a column

    const char *endings[4]; // of the paths that are written in this format
    // Writes what comes before the elements. Then either each array has its offset in the file, the
    // writer has strips, or the format has `write`.
    bool (*begin)(Writer *writer, const OutputContents *contents, Error *error);
    // The methods below may be NULL. `write` is as writer_write, and `finish` stores the final
    // provenance.
    bool (*write)(Writer *writer, const Shape *shape, const Box *box, const void *dense,
                  Error *error);
    bool (*finish)(void *state, const Provenance *provenance, Error *error);
    void (*release)(void *state);
    // These two look into an existing file, so they run in a parser process too.
    bool (*is_tomods)(const DataRoots *roots, const char *path);
    // Fails if replacing the file would drop anything but the dataset and tomod's notes on it.
    bool (*check_holds_only)(const DataRoots *roots, const char *path, const char *dataset,
                             Error *error);
};

// Whether a thread can decode a chunk in bands of rows, without holding all of the chunk.
typedef enum {
    BANDS_NONE,
    BANDS_BY_SPILLING, // Part of the chunk must be put aside in a file first.
    BANDS_FREELY,
} Banding;

// A stored integer n stands for offset + slope * n. A slope of 0 means no calibration.
typedef struct {
    double offset, slope;
} Calibration;

// In the daemon, a reader of a file stands in for one in a parser process (remote.h). A new member
// that a format sets must be sent across in remote/protocol.c.
struct Reader {
    const Format *format;
    const DataRoots *roots;
    ReaderInfo info;
    Stamps stamps;
    char *notes;                  // see reader_notes
    char *provenance;             // see reader_provenance
    const ScannerRecord *scanner; // see reader_scanner; it belongs to the state
    void *state;                  // the format's own
    ReadMethod read;
    RawArray raw; // `stored` is always set; `descriptor` only if pread can read the array
    Shape chunk;  // the block that is decoded at once, along the stored axes; no axes if none
    Banding banding;

    // What the file says about its stored numbers. reader_interpret applies it.
    Calibration calibration;
    int orientation;       // 1 to 8 as in TIFF; 0 counts as 1
    const char *ambiguity; // why the numbers may not be the measured values, or NULL

    // How the array differs from the stored one.
    int axes[MAX_DIMS];        // the stored axis behind each axis
    bool is_flipped[MAX_DIMS]; // for each stored axis
    bool is_calibrated;
    int64_t *frames;        // the stored index behind each index of the first axis, or NULL
    uint64_t unpicked_view; // the info's `view` before those were picked
    // The reader as it was before its leading axes were merged, or NULL. It owns nothing.
    Reader *unmerged;
};

struct Writer {
    OutputPlace place;
    StagedFile staged;
    void *state;                        // the format's own
    RawArray arrays[MAX_OUTPUT_ARRAYS]; // in the order of the contents
    StripWriter *strips;                // if set, takes the elements instead of `arrays`
    WriteTimes times;
};

// Opens a file that is known to be in the format. See reader_open_here.
Reader *reader_open_as(const Format *format, const DataRoots *roots, const Path *path,
                       const char *dataset, Error *error);
// A reader that has no array yet, and reads through `raw`.
Reader *reader_new(const Format *format, Error *error);
// Like reader_read, for a thread that reads one box after another.
bool reader_read_next(const Reader *reader, Cursor *cursor, const Box *box, void *dense,
                      Error *error);
// The ReadMethod of a reader whose `raw` has a descriptor.
bool reader_read_raw(const Reader *reader, Cursor *cursor, const Box *box, void *dense,
                     Error *error);
// Gives none unless all of the array lies in segments. free() the items.
Segments reader_segments(const Reader *reader);
// The type of the elements that the ReadMethod gives.
DType reader_stored_dtype(const Reader *reader);
// The size of one chunk after decoding.
int64_t reader_chunk_bytes(const Reader *reader);
// Whether parts of this shape span every axis after the first along which a chunk is longer than
// one. Otherwise bands would alternate between chunks, and begin each chunk again.
bool reader_bands_are_sequential(const Reader *reader, const Shape *part);
// For integers that tomod packed: 0 stands for range[0], and the type's largest for range[1].
Calibration calibration_of_range(DType dtype, const double range[2]);
// In a format without room for notes, those that are needed follow the elements, which end at
// `end`.
void reader_read_trailing_notes(Reader *reader, const RawArray *file, int64_t end);
bool writer_append_notes(const Writer *writer, const OutputContents *contents, Error *error);
