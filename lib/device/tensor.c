#include "lib/device/tensor.h"
#include "lib/base/turn.h"

#include <string.h>

Tensor tensor_dense(Buffer *buffer, DType dtype, Shape shape) {
    return (Tensor){dtype, layout_dense(&shape), buffer, NULL};
}

bool tensor_new(Tensor *tensor, Device *device, DType dtype, Shape shape, Error *error) {
    *tensor = tensor_dense(buffer_new(device, shape_count(&shape) * dtype_size(dtype), error),
                           dtype, shape);
    return tensor->buffer != NULL;
}

Tensor tensor_box(const Tensor *tensor, const Box *box) {
    Tensor part = *tensor;
    part.layout = layout_box(&tensor->layout, box);
    return part;
}

Tensor tensor_narrow(const Tensor *tensor, int axis, Range range) {
    Tensor part = *tensor;
    part.layout = layout_narrow(&tensor->layout, axis, range);
    return part;
}

Tensor tensor_swap_axes(const Tensor *tensor, int a, int b) {
    Tensor swapped = *tensor;
    swapped.layout.shape.dims[a] = tensor->layout.shape.dims[b];
    swapped.layout.shape.dims[b] = tensor->layout.shape.dims[a];
    swapped.layout.strides[a] = tensor->layout.strides[b];
    swapped.layout.strides[b] = tensor->layout.strides[a];
    return swapped;
}

bool tensor_is_plain(const Tensor *tensor) {
    return tensor->layout.offset == 0 && layout_is_contiguous(&tensor->layout);
}

cl_long4 tensor_strides(const Tensor *tensor) {
    const Layout *layout = &tensor->layout;
    return (cl_long4){{layout->strides[0], layout->strides[1], layout->strides[2], layout->offset}};
}

const char *tensor_input_option(DType dtype) {
    static const char *const OPTIONS[DTYPE_COUNT] = {
        [DTYPE_FLOAT32] = "-DInput=float", [DTYPE_UINT8] = "-DInput=uchar",
        [DTYPE_INT8] = "-DInput=char",     [DTYPE_UINT16] = "-DInput=ushort",
        [DTYPE_INT16] = "-DInput=short",   [DTYPE_UINT32] = "-DInput=uint",
        [DTYPE_INT32] = "-DInput=int",     [DTYPE_COMPLEX64] = "-DInput=float2",
    };
    return OPTIONS[dtype];
}

const char *kernel_type(DType dtype) {
    return strchr(tensor_input_option(dtype), '=') + 1;
}

float float_from_key(int32_t key) {
    const int32_t bits = key < 0 ? key ^ INT32_MAX : key;
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Two layouts over the same merged axes, right-aligned in eight. The last axis is a kernel's line.
typedef struct {
    cl_long8 dims, to, from;
} CopyAxes;

static CopyAxes merge_axes(const Layout *to, const Layout *from) {
    CopyAxes axes = {.dims = {{1, 1, 1, 1, 1, 1, 1, 1}}};
    int slot = MAX_DIMS - 1;
    for (int axis = to->shape.ndim - 1; axis >= 0; axis--) {
        int64_t length = to->shape.dims[axis];
        int64_t inner = axes.dims.s[slot];
        if (length == 1) {
            continue;
        }
        if (inner == 1 || to->strides[axis] != inner * axes.to.s[slot] ||
            from->strides[axis] != inner * axes.from.s[slot]) {
            slot -= inner > 1;
            axes.to.s[slot] = to->strides[axis];
            axes.from.s[slot] = from->strides[axis];
        }
        axes.dims.s[slot] *= length;
    }
    return axes;
}

bool tensor_copy(const Tensor *to, const Tensor *from, cl_command_queue queue, Error *error) {
    Device *device = to->buffer->device;
    const int64_t count = shape_count(&to->layout.shape);
    const int64_t size = dtype_size(to->dtype);
    if (count == 0) {
        return true;
    }
    if (layout_is_contiguous(&to->layout) && layout_is_contiguous(&from->layout)) {
        if (!queue) {
            turn_take();
        }
        return device_check(clEnqueueCopyBuffer(queue ? queue : device->queue, from->buffer->memory,
                                                to->buffer->memory,
                                                (size_t)(from->layout.offset * size),
                                                (size_t)(to->layout.offset * size),
                                                (size_t)(count * size), 0, NULL, NULL),
                            "copy an array", error);
    }
    const CopyAxes axes = merge_axes(&to->layout, &from->layout);
    const int64_t width = axes.dims.s[MAX_DIMS - 1];
    Launch launch = launch_lines("device/copy.cl", "copy", tensor_input_option(to->dtype),
                                 count / width, width);
    launch.queue = queue;
    return LAUNCH(device, &launch, error, ARG_BUFFER(to->buffer), ARG_LONG(to->layout.offset),
                  ARG(cl_long8, axes.to), ARG_BUFFER(from->buffer), ARG_LONG(from->layout.offset),
                  ARG(cl_long8, axes.from), ARG(cl_long8, axes.dims));
}
