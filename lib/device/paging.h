// Running kernels on float arrays that may be too large for the device. Such an array lies in a
// host buffer (buffer_new_on_host), and is brought to the device a page at a time.
#pragma once

#include "lib/device/tensor.h"

// Part of a float32 array, where a kernel can reach it.
typedef struct {
    Tensor tensor; // on the device
    Tensor home;   // This has a buffer only if `tensor` is a copy of it.
    PageUse use;
} Page;

// `part` has three axes, and no gaps within its last two. Call page_close even if this fails.
bool page_open(Page *page, const Tensor *part, PageUse use, Error *error);
// Writes the page back if `ok`. Returns false if `ok` is false or this fails.
bool page_close(Page *page, bool ok, Error *error);
// The device memory that the pages of one launch may take, unless a few lines need more.
int64_t paging_bytes(const Device *device);

// A launch like launch_lines, over arrays that are cut into the same lines. The kernel's first
// parameter is Lines (kernels/device/lines.cl), which the caller leaves out of the arguments.
typedef struct {
    const char *file, *kernel, *options;
    int64_t lines, items;        // A line has so many work-items,
    int64_t line_floats, floats; // and so many floats. One component of an array has `floats`.
    int64_t cuts;                // So many lines make one group of slices.
    int64_t halo;                // The kernel reads so many lines to each side.
} PagedLaunch;

// An array of so many components, which may be on the host. The buffer may be NULL. With a halo, a
// kernel must not write an array whose neighbouring lines it reads.
#define ARG_PAGED(buffer, count, how)                                                              \
    {                                                                                              \
        sizeof(cl_mem), (cl_mem[]){buffer_memory(buffer)}, .paged = (buffer),                      \
                                                           .components = (count), .use = (how)     \
    }
#define ARG_READ(buffer) ARG_PAGED(buffer, 1, PAGE_READ)
#define ARG_UPDATED(buffer) ARG_PAGED(buffer, 1, PAGE_UPDATE)

bool launch_paged(Device *device, const PagedLaunch *launch, const KernelArgument *arguments,
                  size_t count, Error *error);
#define LAUNCH_PAGED(device, launch, error, ...)                                                   \
    launch_paged(device, launch, (KernelArgument[]){__VA_ARGS__},                                  \
                 COUNT_OF(((KernelArgument[]){__VA_ARGS__})), error)
