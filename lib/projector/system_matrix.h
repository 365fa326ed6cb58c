// The projector of one slice as a CSR matrix: a row for each (view, column), a column for each
// (y, x). It takes two passes, since the caller must know the count to make room.
#pragma once

#include "lib/geometry/geometry.h"
#include "lib/sparse/csr.h"

typedef struct {
    Geometry geometry;
    Csr csr; // the caller sets its buffer between the passes
    Buffer *views, *centers, *starts;
} SystemMatrix;

// Sets csr.shape. Call system_matrix_release even if this fails.
bool system_matrix_count(SystemMatrix *self, Device *device, const Geometry *geometry,
                         Error *error);
bool system_matrix_fill(const SystemMatrix *self, Error *error);
void system_matrix_release(SystemMatrix *self);
