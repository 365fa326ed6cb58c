#include "lib/formula/convert.h"

#include "lib/formula/formula.h"

bool tensor_convert(const Tensor *to, const Tensor *from, Error *error) {
    return to->dtype == from->dtype ? tensor_copy(to, from, NULL, error)
                                    : APPLY(to, "a", error, *from);
}

Tensor plain_tensor(Workspace *workspace, const Tensor *tensor, DType dtype) {
    if (tensor->dtype == dtype && tensor_is_plain(tensor)) {
        return tensor_dense(tensor->buffer, dtype, tensor->layout.shape);
    }
    const Tensor copy = workspace_tensor(workspace, dtype, tensor->layout.shape);
    workspace->failed = workspace->failed || !tensor_convert(&copy, tensor, workspace->error);
    return copy;
}

Tensor plain_room(Workspace *workspace, const Tensor *out) {
    return tensor_is_plain(out) ? *out : workspace_tensor(workspace, out->dtype, out->layout.shape);
}

bool deliver_room(const Tensor *out, const Tensor *room, Error *error) {
    return room->buffer == out->buffer || tensor_copy(out, room, NULL, error);
}
