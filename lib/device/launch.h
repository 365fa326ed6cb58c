// The one way to run a kernel.
#pragma once

#include "lib/base/numbers.h"
#include "lib/device/kernel.h"

// Covers `lines` lines of `width` elements, for a kernel that calls place_in_lines.
Launch launch_lines(const char *file, const char *kernel, const char *options, int64_t lines,
                    int64_t width);

// Queues the kernel, in parts if it is long, so that a job can stop or give way between them.
// Any thread may call it for a queue of its own.
bool launch_kernel(Device *device, const Launch *launch, const KernelArgument *arguments,
                   size_t count, Error *error);
#define LAUNCH(device, launch, error, ...)                                                         \
    launch_kernel(device, launch, (KernelArgument[]){__VA_ARGS__},                                 \
                  COUNT_OF(((KernelArgument[]){__VA_ARGS__})), error)

// Like launch_kernel, for slow work-items. `cost` is roughly the total of arithmetic operations.
bool launch_in_parts(Device *device, const Launch *launch, double cost, const Monitor *monitor,
                     const KernelArgument *arguments, size_t count, Error *error);
#define LAUNCH_IN_PARTS(device, launch, cost, monitor, error, ...)                                 \
    launch_in_parts(device, launch, cost, monitor, (KernelArgument[]){__VA_ARGS__},                \
                    COUNT_OF(((KernelArgument[]){__VA_ARGS__})), error)

// How launch_divided splits a launch into parts.
typedef struct {
    int axis;           // to split along; a CPU also splits the others if one step is too slow
    double first_share; // of the groups, for the first part
    const Monitor *monitor;
} Division;

bool launch_divided(Device *device, const Launch *launch, Division division,
                    const KernelArgument *arguments, size_t count, Error *error);
