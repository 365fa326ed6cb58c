// Arithmetic on device buffers that hold runs of floats, such as views or the vectors of a basis.
#pragma once

#include "lib/device/tensor.h"

typedef struct {
    int64_t count, length;
} Runs;

// The dot product of each run with the same run of `others`. It waits for the result.
bool runs_dot(const Buffer *values, const Buffer *others, Runs runs, double *dots, Error *error);
// The same with the first run of `vector` for all.
bool runs_dot_vector(const Buffer *values, const Buffer *vector, Runs runs, double *dots,
                     Error *error);
// Adds each run of `from`, times its factor.
bool runs_add(Buffer *to, const Buffer *from, const double *factors, Runs runs, Error *error);
// Element by element. `to` may be one of the others.
bool runs_multiply(Buffer *to, const Buffer *first, const Buffer *second, Runs runs, Error *error);
// Each of the first `mixes` runs of `to` becomes `keep` times itself plus a weighted sum of the
// runs of `from`. `factors` are float32 (mix, run).
bool runs_mix(Buffer *to, int64_t mixes, double keep, const Buffer *from, Runs runs,
              const Buffer *factors, Error *error);
