// A file of arrays that appears whole or not at all: it is written under a hidden name beside its
// own, and renamed when complete.
#pragma once

#include "lib/io/paths.h"
#include "lib/io/raw_array.h"

#define MAX_OUTPUT_ARRAYS 4

typedef enum { FORMAT_HDF5, FORMAT_NPY } FileFormat;

typedef struct {
    const char *dataset; // HDF5 only
    DType dtype;
    Shape shape;
} OutputArray;

// What a file is to hold. A .npy file has room for the first array alone.
typedef struct {
    int array_count;
    OutputArray arrays[MAX_OUTPUT_ARRAYS];
    const char *angles_dataset; // or NULL
    const double *angles;       // radians
    int64_t angle_count;
    const char *op, *parameters, *result; // the record of how it was made; the last two are JSON
} OutputContents;

typedef struct {
    Path path, temporary;
    bool overwrite;
    int descriptor;
    RawArray arrays[MAX_OUTPUT_ARRAYS]; // to write to, in the order of the contents
} OutputFile;

bool output_format(const char *path, FileFormat *format, Error *error);
// Whether a resolved path can be written, so that a job can fail before it works.
bool output_file_check(const Path *path, bool overwrite, Error *error);
// Makes missing folders and reserves the space. Close the file whether or not this succeeds.
bool output_file_create(OutputFile *file, const Path *path, bool overwrite,
                        const OutputContents *contents, Error *error);
// Gives the file its name. With `durable`, and before it replaces another, it waits for the disk.
bool output_file_commit(OutputFile *file, bool durable, Error *error);
// Removes the file unless it was committed. Does nothing to a zeroed OutputFile.
void output_file_close(OutputFile *file);
