// Tensors in the type and the layout that a kernel wants.
#pragma once

#include "lib/device/workspace.h"

// Between any types and strides; a complex number does not become a real one.
bool tensor_convert(const Tensor *to, const Tensor *from, Error *error);
// Returns the tensor if it is plain and of that type, and otherwise a copy in the workspace.
Tensor plain_tensor(Workspace *workspace, const Tensor *tensor, DType dtype);
// Where to compute an output: `out` if it is plain, and otherwise a new tensor in the workspace.
Tensor plain_room(Workspace *workspace, const Tensor *out);
// Copies the tensor from plain_room to `out`, unless they are the same.
bool deliver_room(const Tensor *out, const Tensor *room, Error *error);
