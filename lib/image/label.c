#include "lib/image/label.h"

#include "lib/sparse/prefix_sum.h"

#define SEGMENT 32 // mirrors kernels/image/label.cl

bool label_components(const Tensor *labels, const Tensor *image, int connectivity, int64_t *count,
                      Error *error) {
    Device *device = labels->buffer->device;
    const int64_t elements = shape_count(&image->layout.shape);
    const Tiling tiling =
        tiling_of(device, 1, 1, USUAL_ACROSS, "%s", tensor_input_option(image->dtype));
    cl_int4 segments = size_of(&image->layout.shape);
    segments.s[0] = (cl_int)divide_up(segments.s[0], SEGMENT);
    const Launch runs = launch_runs("image/label.cl", "link_runs", &tiling, segments);
    const Launch rows =
        launch_runs("image/label.cl", "link_rows", &tiling, size_of(&image->layout.shape));
    const Launch mark = launch_items("image/label.cl", "mark_roots", &tiling, elements);
    const Launch number = launch_items("image/label.cl", "number", &tiling, elements);
    Buffer *roots = buffer_new(device, (elements + 1) * (int64_t)sizeof(cl_uint), error);
    const bool ok = roots &&
                    LAUNCH(device, &runs, error, ARG_BUFFER(labels->buffer),
                           ARG_BUFFER(image->buffer), ARG_SIZE(image)) &&
                    LAUNCH(device, &rows, error, ARG_BUFFER(labels->buffer),
                           ARG_BUFFER(image->buffer), ARG_SIZE(image), ARG_INT(connectivity)) &&
                    LAUNCH(device, &mark, error, ARG_BUFFER(labels->buffer), ARG_BUFFER(roots),
                           ARG_LONG(elements)) &&
                    prefix_sum_with_total(roots, elements, count, error) &&
                    LAUNCH(device, &number, error, ARG_BUFFER(labels->buffer), ARG_BUFFER(roots),
                           ARG_LONG(elements));
    buffer_free(roots);
    return ok;
}
