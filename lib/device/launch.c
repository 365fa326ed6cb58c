#include "lib/device/launch.h"

#include "lib/base/system.h"
#include "lib/device/programs.h"

#include <math.h>

#define LINE_ITEMS 128 // mirrors kernels/device/common.cl
#define PART_COST 2e9  // for each compute unit: a fraction of a second
// A CPU is slow and often shared, so it runs any large launch in parts, sized by their run time.
#define CPU_UNDIVIDED_ITEMS MIB
#define CPU_PART_SECONDS 0.15
#define FASTEST_GROWTH 4

static int64_t count_of(const int64_t lengths[3]) {
    return max64(lengths[0], 1) * max64(lengths[1], 1) * max64(lengths[2], 1);
}

static int64_t items_of(const Launch *launch) {
    return count_of(launch->groups) * count_of(launch->items);
}

// The box of about `wanted` groups that follows the first `done`, where `axis` varies slowest.
static Launch next_part(const Launch *whole, int axis, int64_t done, int64_t wanted) {
    Launch part = *whole;
    for (int64_t stride = count_of(whole->groups);; axis = (axis + 1) % 3) {
        const int64_t length = max64(whole->groups[axis], 1);
        stride /= length;
        part.first_group[axis] = done / stride % length;
        if (done % stride == 0 && wanted >= stride) {
            part.groups[axis] = min64(divide_up(wanted, stride), length - part.first_group[axis]);
            return part;
        }
        part.groups[axis] = 1;
    }
}

static Launch next_gpu_part(const DeviceInfo *info, const Launch *whole, int axis, int64_t done,
                            int64_t wanted) {
    const int64_t length = max64(whole->groups[axis], 1);
    const int64_t items = max64(whole->items[axis], 1);
    Launch part = next_part(whole, axis, done, max64(wanted, count_of(whole->groups) / length));
    if (info->launch_items > 0) {
        part.groups[axis] = min64(part.groups[axis], info->launch_items / items);
    } else if (part.first_group[axis] + part.groups[axis] > INT32_MAX / items) {
        // NVIDIA's driver keeps a launch's offset in a signed 32-bit register, and reports no
        // overflow.
        part.groups[axis] = length - part.first_group[axis];
    }
    return part;
}

bool launch_divided(Device *device, const Launch *launch, Division division,
                    const KernelArgument *arguments, size_t count, Error *error) {
    const bool is_gpu = device->info.is_gpu;
    const int64_t units = device->info.compute_units;
    const int64_t all = count_of(launch->groups);
    int64_t wanted = max64((int64_t)ceil(division.first_share * (double)all), units);
    for (int64_t done = 0; done < all;) {
        const Launch part = is_gpu
                                ? next_gpu_part(&device->info, launch, division.axis, done, wanted)
                                : next_part(launch, division.axis, done, wanted);
        if (!monitor_step(division.monitor, (double)done / (double)all, error) ||
            !device_pace(device, items_of(&part), error)) {
            return false;
        }
        done += count_of(part.groups);
        const double start = system_seconds();
        if (!programs_enqueue(device, &part, arguments, count, error) ||
            (done < all && !device_finish(device, error))) {
            return false;
        }
        if (!is_gpu) {
            const double rate = (double)count_of(part.groups) / (system_seconds() - start);
            const double next = fmin(rate * CPU_PART_SECONDS, FASTEST_GROWTH * (double)wanted);
            wanted = round_up((int64_t)ceil(next), units);
        }
    }
    return true;
}

bool launch_in_parts(Device *device, const Launch *launch, double cost, const Monitor *monitor,
                     const KernelArgument *arguments, size_t count, Error *error) {
    const double by_cost = PART_COST * (double)device->info.compute_units / (cost + 1);
    const double by_items =
        device->info.is_gpu ? 1 : CPU_UNDIVIDED_ITEMS / (double)items_of(launch);
    double share = fmin(fmin(by_cost, by_items), 1);
    if (launch->is_indivisible) {
        share = 1;
    } else if (share < 1 && !device->info.is_gpu) {
        share /= FASTEST_GROWTH;
    }
    return launch_divided(device, launch, (Division){0, share, monitor}, arguments, count, error);
}

bool launch_kernel(Device *device, const Launch *launch, const KernelArgument *arguments,
                   size_t count, Error *error) {
    return launch->queue
               ? programs_enqueue(device, launch, arguments, count, error)
               : launch_in_parts(device, launch, 0, &(Monitor){0}, arguments, count, error);
}

Launch launch_lines(const char *file, const char *kernel, const char *options, int64_t lines,
                    int64_t width) {
    return (Launch){file, kernel, options, .groups = {lines * divide_up(width, LINE_ITEMS)},
                    .items = {LINE_ITEMS}};
}
