#include "lib/device/launch.h"

#include "lib/base/system.h"
#include "lib/device/programs.h"

#include <math.h>

#define LINE_ITEMS 128 // mirrors kernels/common.cl
#define PART_COST 2e9  // for each compute unit: a fraction of a second
// A CPU is so slow, and so often shared, that any large launch goes in parts, sized by the clock.
#define CPU_UNDIVIDED_ITEMS MIB
#define CPU_PART_SECONDS 0.15
#define FASTEST_GROWTH 4

static int64_t count_of(const int64_t lengths[3]) {
    return max64(lengths[0], 1) * max64(lengths[1], 1) * max64(lengths[2], 1);
}

static int64_t items_of(const Launch *launch) {
    return count_of(launch->groups) * count_of(launch->items);
}

bool launch_divided(Device *device, const Launch *launch, Division division,
                    const KernelArgument *arguments, size_t count, Error *error) {
    const int axis = division.axis;
    const int64_t all = max64(launch->groups[axis], 1);
    const int64_t least = divide_up(device->info.compute_units, count_of(launch->groups) / all);
    int64_t at_once = max64(division.first_part, least);
    // NVIDIA's driver keeps a launch's offset in a signed 32-bit register, without a word.
    const int64_t latest_start =
        device->info.is_gpu ? INT32_MAX / max64(launch->items[axis], 1) : all;
    Launch part = *launch;
    for (int64_t first = 0; first < all; first += part.groups[axis]) {
        part.first_group[axis] = first;
        part.groups[axis] =
            first + at_once > latest_start ? all - first : min64(at_once, all - first);
        if (!monitor_step(division.monitor, (double)first / (double)all, error) ||
            !device_pace(device, items_of(&part), error)) {
            return false;
        }
        const double start = system_seconds();
        if (!programs_enqueue(device, &part, arguments, count, error) ||
            (first + part.groups[axis] < all && !device_finish(device, error))) {
            return false;
        }
        if (!device->info.is_gpu) {
            const double growth =
                fmin(CPU_PART_SECONDS / (system_seconds() - start), FASTEST_GROWTH);
            at_once = round_up((int64_t)ceil((double)at_once * growth), least);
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
    if (share < 1 && !programs_can_divide(device, launch)) {
        share = 1;
    } else if (share < 1 && !device->info.is_gpu) {
        share /= FASTEST_GROWTH;
    }
    const Division division = {0, (int64_t)ceil(share * (double)launch->groups[0]), monitor};
    return launch_divided(device, launch, division, arguments, count, error);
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
