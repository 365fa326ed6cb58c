// The one way to run a kernel.
#pragma once

#include "lib/base/embedded.h"
#include "lib/base/numbers.h"
#include "lib/device/buffer.h"

extern const EmbeddedFile KERNEL_FILES[]; // kernels/*.cl

typedef struct {
    const char *file; // in kernels/
    const char *kernel;
    const char *options; // for the compiler, or NULL
    // Work-groups and the items in each; 0 stands for 1. Keep `items` constant for a kernel,
    // because PoCL compiles again for each value.
    int64_t groups[3], items[3];
    int64_t first_group[3];
    cl_command_queue queue; // NULL for the compute queue
    const char *preamble;   // generated source that goes before the file, or NULL
} Launch;

// Covers `lines` lines of `width` elements, for a kernel that calls place_in_lines.
Launch launch_lines(const char *file, const char *kernel, const char *options, int64_t lines,
                    int64_t width);

typedef struct {
    size_t size;
    const void *value;
} KernelArgument;

#define ARG(type, ...)                                                                             \
    {                                                                                              \
        sizeof(type), (type[]) {                                                                   \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define ARG_INT(value) ARG(cl_int, (cl_int)(value))
#define ARG_LONG(value) ARG(cl_long, value)
#define ARG_FLOAT(value) ARG(cl_float, (cl_float)(value))
#define ARG_INT2(x, y) ARG(cl_int2, {{(cl_int)(x), (cl_int)(y)}})
#define ARG_BUFFER(buffer) ARG(cl_mem, buffer_memory(buffer))

static inline cl_mem buffer_memory(const Buffer *buffer) {
    return buffer ? buffer->memory : NULL;
}

// Queues the kernel, in parts if it is long, so that a job can stop or pause between them.
// Any thread may call it for a queue of its own.
bool launch_kernel(Device *device, const Launch *launch, const KernelArgument *arguments,
                   size_t count, Error *error);
#define LAUNCH(device, launch, error, ...)                                                         \
    launch_kernel(device, launch, (KernelArgument[]){__VA_ARGS__},                                 \
                  COUNT_OF(((KernelArgument[]){__VA_ARGS__})), error)

// The same for a kernel whose items do much. `cost` is roughly its count of arithmetic operations.
bool launch_in_parts(Device *device, const Launch *launch, double cost, const Monitor *monitor,
                     const KernelArgument *arguments, size_t count, Error *error);
#define LAUNCH_IN_PARTS(device, launch, cost, monitor, error, ...)                                 \
    launch_in_parts(device, launch, cost, monitor, (KernelArgument[]){__VA_ARGS__},                \
                    COUNT_OF(((KernelArgument[]){__VA_ARGS__})), error)

// The same for a kernel that asks only for global and local ids, in parts of the caller's choice.
typedef struct {
    int axis;           // a CPU also cuts along the others, where one step of it is too long
    double first_share; // of the groups, for the first part
    const Monitor *monitor;
} Division;

bool launch_divided(Device *device, const Launch *launch, Division division,
                    const KernelArgument *arguments, size_t count, Error *error);
