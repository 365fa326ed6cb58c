// An array in a file of any format, open for reading. Keep it open for one job only: a user must
// be free to rewrite a scan between jobs.
#pragma once

#include "lib/base/shape.h"
#include "lib/io/paths.h"
#include "lib/io/raw_array.h"
#include "lib/io/stamps.h"

#define LONGEST_DATASET_NAME 1024

typedef struct Hdf5Dataset Hdf5Dataset;

typedef struct {
    Path path;
    char dataset[LONGEST_DATASET_NAME]; // empty but for HDF5
    char units[64];                     // its attribute of that name, or empty
    DType dtype;
    Shape shape;
    Stamps stamps;
    double unwritten; // the share of it that was never written, and reads as a fill value

    bool fortran_order; // then raw.shape is the reverse of shape
    RawArray raw;       // its descriptor is negative where only HDF5 can read the data
    Hdf5Dataset *hdf5;
} FileArray;

// `dataset` may be NULL where only one can be meant. The format is told from the content.
FileArray *file_array_open(const DataRoots *roots, const char *path, const char *dataset,
                           Error *error);
void file_array_close(FileArray *file);
const char *file_array_format(const FileArray *file);
// Reads a box into `dense`, in C order and in the array's dtype.
bool file_array_read(const FileArray *file, const Box *box, void *dense, Error *error);
