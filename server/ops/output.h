// A call's outputs: declared at submission, opened by the op, committed at the end.
#pragma once

#include "server/ops/call.h"

// What an op makes.
typedef struct {
    DType dtype;
    Shape shape;
    const double *angles; // of a sinogram's views, to be kept with it in a file; or NULL
    const char *field;    // the parameter that says where it goes; NULL for "output"
    // What a file says of it, where that is known.
    const char *units;
    const double *range;
    double voxel_um;
} Product;

// Opening does this too; it is for an op that works long before that.
bool output_check_size(const Call *call, DType dtype, const Shape *shape, Error *error);
// Opens an output. Fill `call->result` first, since a file records it.
bool output_open(Call *call, const Product *product, Headroom headroom, Sink *sink, Error *error);
// The same for an op that lays out an HDF5 file of several arrays itself.
Writer *output_open_hdf5(Call *call, const char *field, OutputContents contents, Error *error);
// Makes a finished array the output, if that is to be a name; false if it is to be a file.
bool output_adopt(Call *call, const char *field, Array *array);
// The absolute path within an HDF5 output.
Path output_dataset(const Call *call, const char *field);

// For call.c. Declaring makes up the names that were left out, and promises the arrays.
bool outputs_declare(Call *call, cJSON *params, const JobId *id, Error *error);
bool outputs_check(const Call *call, Error *error);
bool outputs_commit(Call *call, Error *error);
void outputs_close(Call *call);
void outputs_release(Call *call);
