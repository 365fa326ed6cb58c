// Joseph's projector as CSR. An item takes a ray, and lists its pixels in the image's order.

#include "device/common.cl"
#include "projector/direct_common.cl"
#include "sparse/csr.cl"

// Counts each ray's pixels into `starts` if `buffer` is null, and otherwise stores the pixels.
LINES_KERNEL list_pixels(global int *buffer, int4 shape, global uint *starts,
                         global const BackView *views, global const long *centers, int width,
                         int2 size) {
    const long ray = get_global_id(0);
    const Csr csr = csr_in(buffer, shape);
    if (ray > shape.x) {
        return;
    }
    uint at = buffer ? starts[ray] : 0;
    if (buffer) {
        csr.indptr[ray] = at;
    }
    const BackView view = views[min(ray, shape.x - 1L) / width];
    const long origin =
        view.direction * (centers[0] - (ray % width << 32)) - (size.x - 1) * view.half_step_x;
    const float reach = 1 / view.sharpness + 0.05f, step = fmax(view.step_x, 1e-12f);
    for (int y = 0; ray < shape.x && y < size.y; y++) {
        const long start = origin + (2 * y - (size.y - 1)) * view.half_step_y;
        const int first = (int)clamp((-reach - start * 0x1p-32f) / step, 0.0f, (float)size.x);
        const int end = (int)clamp((reach - start * 0x1p-32f) / step + 1, 0.0f, (float)size.x);
        for (int x = first; x < end; x++) {
            const float miss = (start + 2 * x * view.half_step_x) * 0x1p-32f;
            const float weight = fma(-fabs(miss), view.sharpness, 1.0f);
            if (buffer && weight > 0) {
                csr.indices[at] = y * size.x + x;
                csr.data[at] = weight * view.sharpness;
            }
            at += weight > 0;
        }
    }
    if (!buffer) {
        starts[ray] = at;
    }
}
