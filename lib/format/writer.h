// A file of arrays that is being written, in any format. It appears complete or not at all.
#pragma once

#include "lib/base/budget.h"
#include "lib/file/staged_file.h"
#include "lib/format/remote.h"

#define MAX_OUTPUT_ARRAYS 4
#define PROVENANCE_GROUP "/entry/process"

typedef struct Writer Writer;

// What callers need to know of a format that can be written. See format_to_write.
typedef struct {
    bool is_folder, is_tree; // as in Destination
    bool has_datasets, can_compress;
    bool is_sequential; // needs its elements in C order, even without compression
} FormatTraits;

FormatTraits format_traits(const Format *format);

typedef struct {
    Destination destination; // with a resolved path
    const Format *format;
    // The dataset that the user named, or NULL. Such an output never drops another dataset.
    const char *dataset;
    Parser *parser; // looks into a file that is there already
    Budget *memory; // for what a format must gather before it can write
} OutputPlace;

typedef struct {
    const char *dataset; // only for a format with datasets
    DType dtype;
    Shape shape;
} OutputArray;

// Part of another file's array, which an output shows without copying it.
typedef struct {
    const char *path, *dataset; // The path is resolved.
    Shape whole;
    Box box;             // with positive steps
    bool has_provenance; // whether its file has PROVENANCE_GROUP
} JoinedPart;

// How a file was made. All but `op` are JSON.
typedef struct {
    const char *op, *parameters, *result, *warnings, *request;
} Provenance;

typedef enum { COMPRESS_NONE, COMPRESS_GZIP, COMPRESS_ZSTD } Compression;

// What a file is to hold. Only uncompressed HDF5 has room for several arrays, or for parts.
typedef struct {
    int array_count;
    OutputArray arrays[MAX_OUTPUT_ARRAYS];
    const char *angles_dataset; // NULL if there are no angles
    const double *angles;       // in radians
    int64_t angle_count;
    Provenance provenance; // as far as it is known before the arrays are written
    Compression compression;
    int zarr_format;         // 2 or 3
    const JoinedPart *parts; // if set, the only array shows these parts one after the other
    int64_t part_count;
    // These describe the first array where they are known, and are otherwise NULL or 0.
    const char *units;
    const double *range;  // the values that 0 and the largest integer stand for
    double spacing_um[3]; // along the last three axes
    const char *notes;    // JSON, which reader_notes gives back
    bool needs_notes;     // The array misleads without them, so even a .npy file must keep them.
} OutputContents;

// Says whether the place could be written now, so that a job can fail before it works.
bool writer_check(const OutputPlace *place, Error *error);
// Reserves the space on the disk.
Writer *writer_open(const OutputPlace *place, const OutputContents *contents, Error *error);
// A nameless file for a job's own use. Several threads may write to it at once. `reader` reads it
// back, and must be closed too.
Writer *writer_open_scratch(const char *folder, DType dtype, const Shape *shape, Reader **reader,
                            Error *error);
// Writes a box with steps of 1. `shape` is that of array number `index`, or another shape of the
// same elements in C order. In a sequential or compressed file, each box must follow the last in C
// order.
bool writer_write(Writer *writer, int index, const Shape *shape, const Box *box, const void *dense,
                  Error *error);
// Completes the file, still under its hidden name.
bool writer_finish(Writer *writer, const Provenance *provenance, Error *error);
// Of a finished file; see staged_identity.
ShortText writer_identity(const Writer *writer);
// Gives a finished file its name.
bool writer_commit(Writer *writer, Error *error);
// Removes the file unless it was committed. Accepts NULL.
void writer_close(Writer *writer);
