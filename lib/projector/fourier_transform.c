#include "lib/projector/fourier_transform.h"

#include <math.h>

#define CPU_HELD_BYTES MIB // on a thread's stack
#define GPU_HELD_BYTES (16 * KIB)
#define GPU_ITEMS 128

// Mirrors Sweep in the kernel, which explains the members.
typedef struct {
    Side from, to;
    cl_int length, points, lines, slots, real_lines, columns, shift, mirror, is_first, is_inverse;
    cl_int roots, places, phases, first_group;
} Sweep;

int transform_width(const Device *device, const FourierPlan *plan, int lanes) {
    if (device_needs_work_groups(device)) {
        return lanes == 1 ? 1 : 2;
    }
    const int64_t longest = max64(plan->detector.length, max64(plan->x.length, plan->y.length));
    const int64_t fitting =
        CPU_HELD_BYTES / (int64_t)sizeof(cl_float2) / power_of_two_above(longest);
    // A single slice is gathered from separate lines, and more would evict each other from the
    // cache.
    return (int)clamp64(fitting, 1, lanes == 1 ? 4 : device->wide_kernels ? 16 : 8);
}

static bool run_sweep(const TransformContext *context, Sweep sweep, const Buffer *to,
                      const Buffer *from, Error *error) {
    Device *device = context->device;
    const bool on_gpu = device_needs_work_groups(device);
    const int64_t parts = context->lanes == 1 ? 1 : context->lanes / context->wide;
    const int64_t items = on_gpu ? min64(GPU_ITEMS, device->info.group_items) : 1;
    const int64_t line_bytes = (int64_t)sweep.points * context->wide * (int64_t)sizeof(cl_float2);
    const int64_t room = min64(GPU_HELD_BYTES, device->info.local_bytes);
    sweep.shift = on_gpu ? ilogb((double)clamp64(room / line_bytes, 2, items)) : 0;
    sweep.slots = sweep.length / sweep.points;
    if (sweep.to.kind == SIDE_SPECTRUM && sweep.slots > 1) {
        sweep.mirror = (cl_int)min64(parts, (1 << sweep.shift) / 2);
        sweep.slots = sweep.slots / 2 + 1;
    }
    const int64_t columns = context->groups.count * parts * sweep.slots * (sweep.mirror ? 2 : 1) *
                            divide_up(sweep.lines, context->lanes == 1 ? context->wide : 1);
    sweep.columns = (cl_int)columns;
    const ShortText options =
        short_text("-DLANES=%d -DWIDE=%d -DON_GPU=%d -DITEMS=%d -DHELD_BYTES=%d", context->lanes,
                   context->wide, on_gpu, (int)items, (int)CPU_HELD_BYTES);
    const Launch launch = {"projector/fft_sweep.cl", "sweep_lines", options.text,
                           .groups = {divide_up(columns, 1 << sweep.shift)}, .items = {items}};
    const KernelArgument arguments[] = {ARG_BUFFER(to),
                                        ARG_BUFFER(from),
                                        ARG_BUFFER(context->tables),
                                        ARG_BUFFER(context->centers),
                                        {sizeof sweep, .value = &sweep},
                                        {(size_t)(line_bytes << sweep.shift), .value = NULL}};
    return launch_in_parts(device, &launch, 10 * (double)(columns * line_bytes), &(Monitor){0},
                           arguments, COUNT_OF(arguments) - !on_gpu, error);
}

bool transform_lines(const TransformContext *context, const Transform *transform, bool is_inverse,
                     Error *error) {
    const FourierAxis *axis = transform->axis;
    const int64_t lines =
        divide_up(transform->lines, transform->space.side.kind == SIDE_REAL ? 2 : 1);
    const TransformSide between = {
        transform->between,
        {0, lines * axis->length, axis->length, 1, SIDE_COMPLEX, .count = (cl_int)axis->length}};
    TransformSide from = is_inverse ? transform->frequency : transform->space;
    bool ok = true;
    for (int i = axis->points[0] > 1 ? 0 : 1; ok && i < 2; i++, from = between) {
        const TransformSide to = i == 0       ? between
                                 : is_inverse ? transform->space
                                              : transform->frequency;
        const Sweep sweep = {from.side,
                             to.side,
                             .length = (cl_int)axis->length,
                             .points = (cl_int)axis->points[i],
                             .lines = (cl_int)lines,
                             .real_lines = (cl_int)transform->lines,
                             .is_first = i == 0,
                             .is_inverse = is_inverse,
                             .roots = (cl_int)axis->roots,
                             .places = (cl_int)axis->places[i],
                             .phases = (cl_int)transform->phases,
                             .first_group = (cl_int)context->groups.start};
        ok = run_sweep(context, sweep, to.buffer, from.buffer, error);
    }
    return ok;
}
