// A strided view of elements on the device or in host memory. It owns nothing.
#pragma once

#include "lib/array/dtype.h"
#include "lib/array/layout.h"
#include "lib/device/launch.h"

typedef struct {
    DType dtype;
    Layout layout;
    Buffer *buffer; // NULL if it is on the host
    void *host;
} Tensor;

Tensor tensor_dense(Buffer *buffer, DType dtype, Shape shape);
// A dense tensor over a new buffer, which the caller frees. The buffer is NULL after a failure.
bool tensor_new(Tensor *tensor, Device *device, DType dtype, Shape shape, Error *error);
Tensor tensor_box(const Tensor *tensor, const Box *box);
Tensor tensor_narrow(const Tensor *tensor, int axis, Range range);
Tensor tensor_swap_axes(const Tensor *tensor, int a, int b);
// Whether the tensor is "plain": it fills its buffer from the start, in C order.
bool tensor_is_plain(const Tensor *tensor);

// Two kernel arguments for a tensor of three axes: its buffer, and Strides
// (kernels/device/common.cl).
#define ARG_TENSOR(tensor) ARG_BUFFER((tensor)->buffer), ARG(cl_long4, tensor_strides(tensor))
cl_long4 tensor_strides(const Tensor *tensor);
// The type's name in a kernel.
const char *kernel_type(DType dtype);
// The compiler option that makes a kernel's Input this real type.
const char *tensor_input_option(DType dtype);

// The float32 that a key of kernels/device/keys.cl stands for.
float float_from_key(int32_t key);

// Copies between device tensors of one shape and type. A NULL queue is the compute queue.
bool tensor_copy(const Tensor *to, const Tensor *from, cl_command_queue queue, Error *error);
