// A file of arrays that appears whole or not at all: it is written under a hidden name beside its
// own, and renamed when complete.
#pragma once

#include "lib/io/paths.h"
#include "lib/io/raw_array.h"
#include "lib/io/strip_writer.h"

#define MAX_OUTPUT_ARRAYS 4

typedef enum { FORMAT_HDF5, FORMAT_NPY, FORMAT_TIFF, FORMAT_TIFF_FOLDER } FileFormat;

typedef struct {
    const char *dataset; // HDF5 only
    DType dtype;
    Shape shape;
} OutputArray;

// What a file is to hold. Only uncompressed HDF5 has room for more than one array.
typedef struct {
    int array_count;
    OutputArray arrays[MAX_OUTPUT_ARRAYS];
    const char *angles_dataset; // or NULL
    const double *angles;       // radians
    int64_t angle_count;
    const char *op, *parameters, *result; // the record of how it was made; the last two are JSON
    bool compressed;
    const struct JoinedPart *parts; // if set, the only array is virtual (hdf5_join.h)
    int64_t part_count;
    // Of the first array, where they are known; else NULL or 0.
    const char *units;
    const double *range; // the values that 0 and the largest integer stand for
    double voxel_um;
} OutputContents;

typedef struct {
    Path path, temporary;
    FileFormat format;
    bool overwrite;
    int descriptor;
    RawArray arrays[MAX_OUTPUT_ARRAYS]; // to write to, in the order of the contents
    StripWriter *strips;                // instead, where the format is sequential
    WriteRace race;
} OutputFile;

bool output_format(const char *path, FileFormat *format, Error *error);
// Whether the elements must be written in C order.
bool output_is_sequential(FileFormat format, bool compressed);

typedef struct {
    Path path; // resolved
    FileFormat format;
    bool overwrite;
} OutputPlace;

// Whether it can be written, so that a job can fail before it works.
bool output_file_check(const OutputPlace *place, Error *error);
// Makes missing folders and reserves the space. Close the file whether or not this succeeds, and do
// not move it meanwhile.
bool output_file_create(OutputFile *file, const OutputPlace *place, const OutputContents *contents,
                        Error *error);
// Gives the file its name. With `durable`, and before it replaces another, it waits for the disk.
bool output_file_commit(OutputFile *file, bool durable, Error *error);
// Removes the file unless it was committed. Does nothing to a zeroed OutputFile.
void output_file_close(OutputFile *file);

// For lib/io. The first is always false.
bool output_refuse_to_overwrite(const Path *path, Error *error);
// Network file systems report a failed write only at a sync or a close. Leaves the cause in errno.
bool descriptor_was_written(int descriptor);
