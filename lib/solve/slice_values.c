#include "lib/solve/slice_values.h"

#include "lib/base/system.h"
#include "lib/solve/parts.h"

#include <stdlib.h>

#define KERNELS "solve/slice_values.cl"
#define SCANNED 256    // mirrors kernels/solve/slice_values.cl
#define LINE_ITEMS 128 // mirrors kernels/device/common.cl

double *slice_values_new(Packing packing, double value, Error *error) {
    double *values = allocate(packing_planes(packing), sizeof *values, error);
    for (int64_t slice = 0; values && slice < packing_planes(packing); slice++) {
        values[slice] = value;
    }
    return values;
}

Buffer *slice_values_upload(Workspace *workspace, Packing packing, const double *values) {
    return values
               ? workspace_upload(workspace, values, (Shape){1, {packing_planes(packing)}}).buffer
               : workspace_take(workspace, packed_bytes(packing, 1));
}

double *slices_measure(const Buffer *slices, Space space, Error *error) {
    const Packing packing = space.packing;
    const ShortText options = packing_options(packing, "");
    PagedLaunch launch = launch_in_space(KERNELS, "measure_slices", &options, space);
    launch.items = round_up(divide_up(launch.line_floats, SCANNED), LINE_ITEMS);
    Workspace workspace = {.device = slices->device, .error = error};
    Buffer *found = slice_values_upload(&workspace, packing, NULL);
    double *largest = found ? slice_values_new(packing, 0, error) : NULL;
    const bool ok = largest &&
                    LAUNCH_PAGED(slices->device, &launch, error, ARG_BUFFER(found),
                                 ARG_READ(slices), ARG_LONG(launch.line_floats)) &&
                    buffer_read_as_doubles(found, largest, packing.slices, error);
    workspace_free(&workspace);
    if (!ok) {
        free(largest);
    }
    return ok ? largest : NULL;
}

bool slices_multiply(Buffer *slices, Space space, const double *factors, Error *error) {
    const ShortText options = packing_options(space.packing, "");
    const PagedLaunch launch = launch_in_space(KERNELS, "multiply_slices", &options, space);
    Workspace workspace = {.device = slices->device, .error = error};
    const Buffer *table = slice_values_upload(&workspace, space.packing, factors);
    const bool ok = table && LAUNCH_PAGED(slices->device, &launch, error, ARG_UPDATED(slices),
                                          ARG_BUFFER(table));
    workspace_free(&workspace);
    return ok;
}
