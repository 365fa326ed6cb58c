#include "lib/device/workspace.h"

Buffer *workspace_keep(Workspace *workspace, Buffer *buffer) {
    if (buffer) {
        workspace->buffers[workspace->count++] = buffer;
    }
    workspace->failed = !buffer;
    return buffer;
}

Buffer *workspace_buffer(Workspace *workspace, int64_t bytes) {
    return workspace->failed
               ? NULL
               : workspace_keep(workspace, buffer_new(workspace->device, bytes, workspace->error));
}

Buffer *workspace_take(Workspace *workspace, int64_t bytes) {
    Buffer *buffer = workspace_buffer(workspace, bytes);
    workspace->failed = !buffer || !buffer_zero(buffer, workspace->error);
    return workspace->failed ? NULL : buffer;
}

Tensor workspace_tensor(Workspace *workspace, DType dtype, Shape shape) {
    return tensor_dense(workspace_buffer(workspace, shape_count(&shape) * dtype_size(dtype)), dtype,
                        shape);
}

Tensor workspace_upload(Workspace *workspace, const double *values, Shape shape) {
    Buffer *buffer = workspace->failed ? NULL
                                       : buffer_from_doubles(workspace->device, values,
                                                             shape_count(&shape), workspace->error);
    return tensor_dense(workspace_keep(workspace, buffer), DTYPE_FLOAT32, shape);
}

void workspace_free(Workspace *workspace) {
    while (workspace->count > 0) {
        buffer_free(workspace->buffers[--workspace->count]);
    }
}
