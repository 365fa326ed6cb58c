// Loading a CSR matrix: by its name, from a file's group, or from SciPy's three arrays.
#pragma once

#include "server/engine/matrices.h"

// Whether the source in a parameter is a CSR array, or a file's group of its parts.
bool source_is_matrix(Call *call, const char *field);
// Each of these adds a pass.
Matrix *plan_matrix_input(Call *call, const char *field, Error *error);
// The parts are checked on the host as they are loaded, because kernels trust the indices. `shape`
// may be NULL.
Matrix *plan_matrix_from_parts(Call *call, const Source parts[CSR_PART_COUNT], const Shape *shape,
                               Error *error);
