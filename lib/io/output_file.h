// A file of arrays in one of the formats that tomod writes. It appears complete or not at all.
#pragma once

#include "lib/io/raw_array.h"
#include "lib/io/staged_file.h"
#include "lib/io/strip_writer.h"

#define MAX_OUTPUT_ARRAYS 4

typedef enum { FORMAT_HDF5, FORMAT_NPY, FORMAT_TIFF, FORMAT_TIFF_FOLDER } FileFormat;

typedef struct {
    const char *dataset; // HDF5 only
    DType dtype;
    Shape shape;
} OutputArray;

// How a file was made. All but `op` are JSON.
typedef struct {
    const char *op, *parameters, *result, *warnings;
} Provenance;

// What a file is to hold. Only uncompressed HDF5 has room for more than one array.
typedef struct {
    int array_count;
    OutputArray arrays[MAX_OUTPUT_ARRAYS];
    const char *angles_dataset; // or NULL
    const double *angles;       // radians
    int64_t angle_count;
    Provenance provenance; // as far as it is known before the arrays are written
    bool compressed;
    const struct JoinedPart *parts; // if set, the only array is virtual (hdf5_join.h)
    int64_t part_count;
    // Of the first array, where they are known; else NULL or 0.
    const char *units;
    const double *range; // the values that 0 and the largest integer stand for
    double voxel_um;
} OutputContents;

typedef struct {
    Destination destination; // Its path is resolved.
    FileFormat format;
    // The dataset that the user named, or NULL. Such an output never drops another dataset.
    const char *dataset;
} OutputPlace;

typedef struct {
    OutputPlace place;
    StagedFile staged;
    RawArray arrays[MAX_OUTPUT_ARRAYS]; // to write to, in the order of the contents
    StripWriter *strips;                // instead, where the format is sequential
    WriteRace race;
    // The format's own state, if it has any. `finish` stores the final provenance.
    void *state;
    bool (*finish)(void *state, const Provenance *provenance, Error *error);
    void (*release)(void *state);
} OutputFile;

bool output_format(const char *path, FileFormat *format, Error *error);
// Whether the elements must be written in C order.
bool output_is_sequential(FileFormat format, bool compressed);

// Whether it can be written, so that a job can fail before it works.
bool output_file_check(const OutputPlace *place, Error *error);
// Reserves the space. Close the file whether or not this succeeds, and do not move it meanwhile.
bool output_file_create(OutputFile *file, const OutputPlace *place, const OutputContents *contents,
                        Error *error);
// Completes the file and gives it its name.
bool output_file_commit(OutputFile *file, const Provenance *provenance, Error *error);
// Removes the file unless it was committed. Does nothing to a zeroed OutputFile.
void output_file_close(OutputFile *file);
