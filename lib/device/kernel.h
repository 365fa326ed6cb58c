// Which kernel is to run, over what grid, and with which arguments.
#pragma once

#include "lib/base/embedded.h"
#include "lib/device/buffer.h"

extern const EmbeddedFile KERNEL_FILES[]; // kernels/*/*.cl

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
    // A long launch is split into parts unless this is set. In a part, get_group_id, get_num_groups
    // and get_global_size would be wrong, so a kernel file that uses them needs this flag.
    bool is_indivisible;
} Launch;

typedef enum { PAGE_READ, PAGE_WRITE, PAGE_UPDATE } PageUse;

typedef struct {
    size_t size;
    const void *value;
    const Buffer *paged; // These three are for launch_paged.
    int64_t components;
    PageUse use;
} KernelArgument;

#define ARG(type, ...)                                                                             \
    {                                                                                              \
        sizeof(type), .value = (type[]) {                                                          \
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
