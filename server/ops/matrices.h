// CSR matrices as an op's inputs and outputs. They are whole on the device while the call lasts.
#pragma once

#include "lib/sparse/csr.h"
#include "server/ops/input.h"

extern const char *const CSR_PART_NAMES[CSR_PART_COUNT];

typedef struct {
    Csr csr;
    Array *array;
} Matrix;

// Whether the source in a parameter is a CSR array, or a file's group of its parts.
bool source_is_matrix(Call *call, const char *field);
bool matrix_open(Call *call, const char *field, Matrix *matrix, Error *error);
// Checks the parts on the host, piece by piece, as it loads them. `shape` may be NULL.
bool matrix_from_parts(Call *call, const Input parts[CSR_PART_COUNT], const Shape *shape,
                       Matrix *matrix, Error *error);
// Uninitialised.
bool matrix_create(Call *call, CsrShape shape, Matrix *matrix, Error *error);
bool matrix_transposed(Call *call, const Matrix *matrix, Matrix *transpose, Error *error);

// One part as an input; the data pass for int32, which a copy does not mind.
Input matrix_part(const Matrix *matrix, CsrPart part);
// Sets `shape` and `nnz` in the result.
void matrix_report(Call *call, CsrShape shape);
// Makes a matrix that the call has created its `output`.
bool matrix_deliver(Call *call, const Matrix *matrix, Error *error);
