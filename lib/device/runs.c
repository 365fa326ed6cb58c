#include "lib/device/runs.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define GROUP_ITEMS 128 // mirrors kernels/device/runs.cl

int run_width(const Device *device, int gpu_width) {
    return device->gpu_kernels ? gpu_width : device->wide_kernels ? 16 : 8;
}

Tiling tiling_of(const Device *device, int width, int rows, int across, const char *more, ...) {
    Tiling tiling = {width, rows, across, {""}};
    char *text = tiling.options.text;
    text_append(text, sizeof tiling.options, "-DWIDTH=%d -DROWS=%d -DGROUP_X=%d -DHAS_DOUBLES=%d ",
                width, rows, across, device->info.has_doubles);
    va_list arguments;
    va_start(arguments, more);
    vsnprintf(text + strlen(text), sizeof tiling.options - strlen(text), more, arguments);
    va_end(arguments);
    return tiling;
}

cl_int4 size_of(const Shape *shape) {
    cl_int4 size = {{1, 1, 1, 1}};
    for (int axis = 0; axis < shape->ndim; axis++) {
        size.s[shape->ndim - 1 - axis] = (cl_int)shape->dims[axis];
    }
    return size;
}

Launch launch_runs(const char *file, const char *kernel, const Tiling *tiling, cl_int4 size) {
    const int64_t across = divide_up(size.s[0], (int64_t)tiling->across * tiling->width);
    const int64_t down = divide_up(size.s[1], (int64_t)GROUP_ITEMS / tiling->across * tiling->rows);
    return launch_items(file, kernel, tiling, across * down * size.s[2] * GROUP_ITEMS);
}

Launch launch_items(const char *file, const char *kernel, const Tiling *tiling, int64_t items) {
    return (Launch){file, kernel, tiling->options.text, .groups = {divide_up(items, GROUP_ITEMS)},
                    .items = {GROUP_ITEMS}};
}
