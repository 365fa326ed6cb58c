// Buffers that are freed together, and fail together.
#pragma once

#include "lib/device/tensor.h"

typedef struct {
    Device *device;
    Error *error;
    bool failed;
    int count;
    Buffer *buffers[20];
} Workspace;

// A buffer that holds old data; NULL once any call has failed.
Buffer *workspace_buffer(Workspace *workspace, int64_t bytes);
// Like workspace_buffer, but zeroed.
Buffer *workspace_take(Workspace *workspace, int64_t bytes);
// Dense, and holding old data; without a buffer once anything has failed.
Tensor workspace_tensor(Workspace *workspace, DType dtype, Shape shape);
// The values as float32.
Tensor workspace_upload(Workspace *workspace, const double *values, Shape shape);
void workspace_free(Workspace *workspace);
