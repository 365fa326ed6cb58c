// A set of buffers that are freed together. After one allocation fails the later ones do nothing,
// so the caller checks `failed` only once.
#pragma once

#include "lib/device/tensor.h"

typedef struct {
    Device *device;
    Error *error;
    bool failed;
    int count;
    Buffer *buffers[24];
} Workspace;

// Takes over a new buffer, or notes the failure of a NULL.
Buffer *workspace_keep(Workspace *workspace, Buffer *buffer);
// A buffer that holds old data; NULL once any call has failed.
Buffer *workspace_buffer(Workspace *workspace, int64_t bytes);
// Like workspace_buffer, but zeroed.
Buffer *workspace_take(Workspace *workspace, int64_t bytes);
// A dense tensor that holds old data. Its buffer is NULL once any call has failed.
Tensor workspace_tensor(Workspace *workspace, DType dtype, Shape shape);
// Uploads the values as float32.
Tensor workspace_upload(Workspace *workspace, const double *values, Shape shape);
void workspace_free(Workspace *workspace);
