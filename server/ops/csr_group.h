// Finding the HDF5 group that holds a CSR matrix as data, indices, indptr and shape.
#pragma once

#include "lib/file/paths.h"

// `name` may be NULL where the file has only one. The root group comes back as "".
bool csr_group_find(const DataRoots *roots, const char *path, const char *name, Path *group,
                    Error *error);
