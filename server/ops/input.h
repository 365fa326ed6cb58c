// A source, opened: its type and shape are known, and nothing is read yet.
#pragma once

#include "server/ops/call.h"

// A plain value: copy and narrow it freely. The call owns what it refers to.
typedef struct {
    const char *field; // the parameter to blame
    DType dtype;
    Shape whole;         // before any selection
    Selection selection; // of that
    Array *array;
    const Reader *file;
} Input;

// Opens the source in a parameter, which must be given.
bool input_open(Call *call, const char *field, Input *input, Error *error);
// The same for a source within the parameter.
bool input_open_source(Call *call, const cJSON *source, const char *field, Input *input,
                       Error *error);
// Opens all of a dataset that the op has found for a parameter.
bool input_open_file(Call *call, const char *path, const char *dataset, const char *field,
                     Input *input, Error *error);
// The array, dense or CSR, that the source in a parameter names.
Array *input_bound_array(const Call *call, const char *field, Error *error);
Shape input_shape(const Input *input);
// Fails unless the input is real, has elements, and has `fewest` to `most` axes. `axes` names them.
bool input_expect(const Input *input, int fewest, int most, const char *axes, Error *error);
// Fails unless the input has the other's shape.
bool input_expect_alike(const Input *input, const Input *other, Error *error);
// Reads a box of the whole into host memory, past the pipeline and the cache.
bool input_read_box(const Call *call, const Input *input, const Box *box, void *to, Error *error);
// The same for all of a short list, such as angles. The call owns the result.
double *input_read_list(Call *call, const Input *input, Error *error);
