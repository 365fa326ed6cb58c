// CSR matrices as an op's inputs and outputs. A matrix is whole on the device from the pass that
// makes or loads it until the call ends. Its shape is known from the start, but for the count of
// its elements, which some passes have yet to find.
#pragma once

#include "server/engine/call.h"

extern const char *const CSR_PART_NAMES[CSR_PART_COUNT];

typedef struct {
    Csr csr;
    Call *call;
    Intermediate elements; // These are the matrix's int32 words, as lib/sparse/csr.h lays them out.
} Matrix;

// A matrix without room, which the plan owns. This makes the call a long one.
Matrix *matrix_new(Call *call, CsrShape shape, Error *error);
// Finds room for the matrix's shape, within a pass. The elements are uninitialised.
bool matrix_allocate(Matrix *matrix, Error *error);
// One part as a source. The float32 data are typed as int32, which does not matter to a copy.
Source matrix_part(Matrix *matrix, CsrPart part);
// Sets `shape` and `nnz` in the result.
void matrix_report(Call *call, CsrShape shape);

// Each of these adds a pass.
Matrix *plan_transpose(Matrix *matrix, Error *error);
// Makes a matrix that the call has made its `output`.
bool plan_matrix_output(Matrix *matrix, Error *error);
