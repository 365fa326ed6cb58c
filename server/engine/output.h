// A call's outputs. They are declared at submission, opened by their passes, and committed at the
// end.
#pragma once

#include "lib/format/catalog.h"
#include "server/engine/call.h"

// Makes up the names that were left out, from the job's id, and promises the arrays.
bool outputs_declare(Call *call, cJSON *params, const char *id, Error *error);
// Fails if a file could not be written, or is one of the files that the call has opened so far.
bool outputs_check(const Call *call, Error *error);
bool output_check_size(const Call *call, const Product *product, Error *error);
// Fails unless the output is an HDF5 file that takes arrays as they are.
bool output_expect_hdf5(const Call *call, const char *field, Error *error);
// The absolute path within an HDF5 output.
DatasetName output_dataset(const Call *call, const char *field);

// `headroom` is the device memory to leave for slabs. An output that is open stays so.
bool output_open(Call *call, const Product *product, Headroom headroom, Sink *sink, Error *error);
// For an op that writes a file itself, under its final name from the start.
bool output_take_place(Call *call, const Product *product, OutputPlace *place, Error *error);
// Makes a finished array the output, if that is to be a name. Returns false if it is to be a file.
bool output_adopt(Call *call, const char *field, Array *array);

// Completes the files, and lists their identities.
bool outputs_finish(Call *call, cJSON *identities, Error *error);
bool outputs_commit(Call *call, Error *error);
// Discards what was not committed. The outputs can then be opened again.
void outputs_close(Call *call);
// Ends the promises.
void outputs_release(Call *call);
