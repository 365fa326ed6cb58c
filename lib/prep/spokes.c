#include "lib/prep/spokes.h"

#include "lib/base/host_fft.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define KERNELS "prep/spokes.cl"
#define MOST_IN_HALF_A_TURN 160
#define BLUR_REACH 4

typedef struct {
    double angle;
    int64_t view;
} Ranked;

static int compare_ranked(const void *first, const void *second) {
    const int by_angle = compare_doubles(first, second);
    return by_angle                                                         ? by_angle
           : ((const Ranked *)first)->view < ((const Ranked *)second)->view ? -1
                                                                            : 1;
}

static double angle_of(const Spoke *spoke, const Ranked *ranked) {
    return (ranked[spoke->first_view].angle + ranked[spoke->end_view - 1].angle) / 2;
}

// The half turn lies round the spoke, or at the nearer end of the scan.
static void aim(Spokes *self, const Ranked *ranked, double step) {
    Spoke *list = self->list;
    const double start = ranked[0].angle - step / 2;
    const double end = ranked[self->view_count - 1].angle + step / 2;
    for (int64_t i = 0, first = 0, last = 0; i < self->count; i++) {
        const double angle = angle_of(&list[i], ranked);
        const double from = fmax(fmin(angle - M_PI / 2, end - M_PI), start);
        while (angle_of(&list[first], ranked) < from && first < i) {
            first++;
        }
        while (last + 1 < self->count && angle_of(&list[last + 1], ranked) < from + M_PI) {
            last++;
        }
        const double even = step * (list[i].end_view - list[i].first_view);
        const double gap =
            i > 0 && i + 1 < self->count
                ? (angle_of(&list[i + 1], ranked) - angle_of(&list[i - 1], ranked)) / 2
                : even;
        list[i] = (Spoke){list[i].first_view,        list[i].end_view,  (cl_int)first,
                          (cl_int)last + 1,          (float)cos(angle), (float)sin(angle),
                          (float)fmin(gap, 3 * even)};
    }
}

bool spokes_lay_out(Spokes *spokes, const double *angles, const bool *is_skipped, int64_t views,
                    Error *error) {
    Ranked *ranked = allocate(views, sizeof *ranked, error);
    Spoke *list = ranked ? allocate(views, sizeof *list + 2 * sizeof(cl_int), error) : NULL;
    int64_t count = 0;
    for (int64_t view = 0; list && view < views; view++) {
        ranked[count] = (Ranked){angles[view], view};
        count += !is_skipped[view];
    }
    if (list) {
        qsort(ranked, (size_t)count, sizeof *ranked, compare_ranked);
        const double step =
            (ranked[count - 1].angle - ranked[0].angle) / (double)max64(count - 1, 1);
        const double half_turn = fmin(fmax(M_PI / step, 1), (double)count);
        const int64_t each = (int64_t)ceil(half_turn / MOST_IN_HALF_A_TURN);
        cl_int *order = (cl_int *)(list + views);
        *spokes =
            (Spokes){count / each, llround(half_turn / (double)each), list, views, count, order,
                     order + views};
        for (int64_t i = 0; i < count; i++) {
            order[i] = (cl_int)ranked[i].view;
            spokes->ranks[ranked[i].view] = (cl_int)i;
        }
        for (int64_t i = 0; i < spokes->count; i++) {
            list[i].first_view = (cl_int)(i * count / spokes->count);
            list[i].end_view = (cl_int)((i + 1) * count / spokes->count);
        }
        aim(spokes, ranked, step);
    }
    free(ranked);
    return list != NULL;
}

// The band-limited ramp, blurred.
void spokes_filter_taps(double *taps, int64_t count) {
    double blur[2 * BLUR_REACH + 1];
    double total = 0;
    for (int k = -BLUR_REACH; k <= BLUR_REACH; k++) {
        total += blur[k + BLUR_REACH] = exp(-0.5 * pow(k / RING_BLUR, 2));
    }
    for (int64_t i = 0; i < count; i++) {
        taps[i] = 0;
        for (int64_t k = i - BLUR_REACH; k <= i + BLUR_REACH; k++) {
            const double ramp = k == 0 ? 0.25 : k % 2 ? -1 / pow(M_PI * (double)k, 2) : 0;
            taps[i] += ramp * blur[k - i + BLUR_REACH] / total;
        }
    }
}

ViewFilter *spokes_filter_new(Device *device, int64_t width, Error *error) {
    const int64_t length = view_filter_length(width);
    HostFft fft = {0};
    double *taps = allocate(length, sizeof *taps, error);
    double complex *spectrum = taps ? allocate(length, sizeof *spectrum, error) : NULL;
    ViewFilter *filter = NULL;
    if (spectrum && host_fft_plan(&fft, length, error)) {
        spokes_filter_taps(taps, length / 2 + 1);
        for (int64_t i = 0; i < length; i++) {
            spectrum[i] = taps[min64(i, length - i)];
        }
        host_fft(&fft, spectrum);
        for (int64_t i = 0; i < length; i++) {
            taps[i] = creal(spectrum[i]);
        }
        filter = view_filter_new(device, &(Geometry){.width = width}, packing_unmixed(1),
                                 &(ViewFilterDesign){taps, .extend_edges = true}, error);
    }
    host_fft_release(&fft);
    free(spectrum);
    free(taps);
    return filter;
}

int64_t spokes_bytes(const Device *device, const Spokes *spokes, int64_t rows, int64_t width) {
    return rows * width * (3 * spokes->count * (int64_t)sizeof(float) + (int64_t)sizeof(Circle)) +
           view_filter_bytes(device, &(Geometry){.width = width}, packing_unmixed(1)) +
           spokes->all_views * (int64_t)(sizeof(Spoke) + sizeof(cl_int)) + 16 * KIB;
}

bool spokes_measure(const Spokes *spokes, const ViewFilter *filter, const Tensor *scan, int64_t bin,
                    const double *centers, Circle *circles, Error *error) {
    Device *device = scan->buffer->device;
    const int64_t rows = scan->layout.shape.dims[1];
    const int64_t width = scan->layout.shape.dims[2] / bin;
    const int64_t lines = rows * spokes->count;
    const int64_t bytes = lines * width * (int64_t)sizeof(float);
    Workspace workspace = {.device = device, .error = error};
    Buffer *means = workspace_buffer(&workspace, bytes);
    Buffer *spare = workspace_buffer(&workspace, bytes);
    Buffer *slopes = workspace_buffer(&workspace, bytes);
    Buffer *found = workspace_buffer(&workspace, rows * width * (int64_t)sizeof *circles);
    const Tensor axes = workspace_upload(&workspace, centers, (Shape){1, {rows}});
    Buffer *list =
        workspace_keep(&workspace, buffer_from(device, spokes->list,
                                               spokes->count * (int64_t)sizeof(Spoke), error));
    Buffer *order = workspace_keep(
        &workspace,
        buffer_from(device, spokes->order, spokes->view_count * (int64_t)sizeof(cl_int), error));
    const Launch gather = launch_lines(KERNELS, "gather_views", NULL, lines, width);
    const Launch backproject = launch_lines(KERNELS, "radial_slopes", NULL, lines, width);
    const Launch compare = launch_lines(KERNELS, "measure_roughness", NULL, lines, width);
    const Launch fit = launch_lines(KERNELS, "fit_circles", NULL, rows, width);
    const KernelArgument count = ARG_INT(spokes->count);
    const bool ok =
        !workspace.failed &&
        LAUNCH(device, &gather, error, ARG_BUFFER(means), ARG_BUFFER(spare), ARG_INT(width),
               ARG_INT(bin), ARG_TENSOR(scan), ARG_BUFFER(list), count, ARG_BUFFER(order)) &&
        view_filter_lines(filter, spare, lines, error) &&
        LAUNCH_IN_PARTS(device, &backproject, 30 * (double)(lines * width * spokes->half_turn),
                        &(Monitor){0}, error, ARG_BUFFER(slopes), ARG_BUFFER(spare), ARG_INT(width),
                        ARG_BUFFER(list), count, ARG_BUFFER(axes.buffer)) &&
        LAUNCH(device, &compare, error, ARG_BUFFER(spare), ARG_BUFFER(slopes), ARG_INT(width),
               count) &&
        LAUNCH(device, &fit, error, ARG_BUFFER(found), ARG_BUFFER(slopes), ARG_BUFFER(spare),
               ARG_BUFFER(means), ARG_INT(width), count, ARG_INT(spokes->half_turn)) &&
        buffer_read(found, circles, rows * width * (int64_t)sizeof *circles, error);
    workspace_free(&workspace);
    return ok;
}

bool spokes_subtract(const Spokes *spokes, const Tensor *scan, int64_t bin,
                     const cl_float4 *stripes, Error *error) {
    Device *device = scan->buffer->device;
    const int64_t *dims = scan->layout.shape.dims;
    const int64_t width = dims[2] / bin;
    const Launch launch =
        launch_lines(KERNELS, "subtract_stripes", NULL, dims[0] * dims[1], dims[2]);
    Buffer *table = buffer_from(device, stripes, dims[1] * width * (int64_t)sizeof *stripes, error);
    Buffer *ranks =
        table ? buffer_from(device, spokes->ranks, dims[0] * (int64_t)sizeof(cl_int), error) : NULL;
    const bool ok = ranks && LAUNCH(device, &launch, error, ARG_TENSOR(scan),
                                    ARG_INT2(dims[2], dims[1]), ARG_BUFFER(table), ARG_INT(width),
                                    ARG_INT(bin), ARG_BUFFER(ranks), ARG_INT(spokes->view_count));
    buffer_free(ranks);
    buffer_free(table);
    return ok;
}
