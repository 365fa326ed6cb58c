// From the parameters that name arrays and files to sources.
#pragma once

#include "server/engine/call.h"

// Opens the source in a parameter, which must be given.
bool input_open(Call *call, const char *field, Source *source, Error *error);
// The same for a source within the parameter.
bool input_open_value(Call *call, const cJSON *value, const char *field, Source *source,
                      Error *error);
// Leaves the source without a field if the parameter is not given.
bool input_open_optional(Call *call, const char *field, Source *source, Error *error);
// The array, dense or CSR, that the source in a parameter names.
Array *input_bound_array(const Call *call, const char *field, Error *error);
// Checks the source against the limits.
bool input_check_size(const Call *call, const Source *source, Error *error);

// These read a file or a named array into host memory, past the pipeline and the cache.
bool input_read_box(const Call *call, const Source *source, const Box *box, void *to, Error *error);
bool input_read_numbers(const Call *call, const Source *source, double *numbers, Error *error);
// All of a short source, such as angles. The plan owns the result.
double *input_read_list(Call *call, const Source *source, Error *error);
