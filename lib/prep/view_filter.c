#include "lib/prep/view_filter.h"

#include "lib/base/host_fft.h"
#include "lib/base/system.h"
#include "lib/device/fft.h"

#include <inttypes.h>
#include <stdlib.h>

// The fused kernels keep 64 bytes for each point on a CPU thread's stack, or 8 in a GPU's local
// memory; there 4, past LONGEST_TRADED_WHOLE.
#define LONGEST_ON_CPU 16384
#define LONGEST_ON_GPU 8192
#define LONGEST_TRADED_WHOLE 4096 // mirrors kernels/prep/line_filter_gpu.cl
#define SHORTEST_ON_GPU 32

struct ViewFilter {
    Device *device;
    Packing packing;
    int64_t view_count, width, length;
    bool extend_edges;
    Buffer *response, *weights, *dampings;
    Buffer *roots; // for the fused kernel
    Buffer *batch; // for an FFT library
};

int64_t view_filter_length(int64_t width) {
    return power_of_two_above(2 * width);
}

static bool fits_a_group(const Device *device, int64_t length) {
    const int64_t local_bytes = (length > LONGEST_TRADED_WHOLE ? 4 : 8) * (length + length / 16);
    return length >= SHORTEST_ON_GPU && length <= LONGEST_ON_GPU &&
           local_bytes < device->info.local_bytes && length / 16 <= device->info.group_items;
}

static bool is_fused(const Device *device, int64_t length) {
    return device->fft == FFT_AUTO &&
           (device->gpu_kernels ? fits_a_group(device, length)
                                : !device->info.is_gpu && length <= LONGEST_ON_CPU);
}

int64_t view_filter_bytes(const Device *device, const Geometry *geometry, Packing packing) {
    const int64_t length = view_filter_length(geometry->width);
    return (3 * length + geometry->view_count + packing_planes(packing)) * (int64_t)sizeof(float) +
           (is_fused(device, length) ? 0
                                     : fft_bytes(fft_usual_shape(device, length, packing.lanes)));
}

static Buffer *upload_response(const ViewFilter *filter, const double *response, Error *error) {
    const int64_t length = filter->length;
    double *table = allocate(length, sizeof *table, error);
    for (int64_t i = 0, k = 0; table && i < length;
         i++, k = filter->roots ? next_bit_reversed(k, length) : i) {
        table[i] = response[min64(k, length - k)] / (double)length;
    }
    Buffer *buffer = table ? buffer_from_doubles(filter->device, table, length, error) : NULL;
    free(table);
    return buffer;
}

static bool prepare_transform(ViewFilter *filter, Error *error) {
    Device *device = filter->device;
    if (!is_fused(device, filter->length)) {
        filter->batch = buffer_new(
            device, fft_bytes(fft_usual_shape(device, filter->length, filter->packing.lanes)),
            error);
        // A short last batch still transforms the rest, where old bytes could be slow denormals.
        return filter->batch && buffer_zero(filter->batch, error);
    }
    HostFft fft;
    if (host_fft_plan(&fft, filter->length, error)) {
        filter->roots = buffer_from_doubles(device, (double *)fft.roots, 2 * filter->length, error);
    }
    host_fft_release(&fft);
    return filter->roots != NULL;
}

ViewFilter *view_filter_new(Device *device, const Geometry *geometry, Packing packing,
                            const ViewFilterDesign *design, Error *error) {
    ViewFilter *filter = allocate(1, sizeof *filter, error);
    if (!filter) {
        return NULL;
    }
    *filter = (ViewFilter){.device = device,
                           .packing = packing,
                           .view_count = geometry->view_count,
                           .width = geometry->width,
                           .length = view_filter_length(geometry->width),
                           .extend_edges = design->extend_edges};
    if (!prepare_transform(filter, error) ||
        !(filter->response = upload_response(filter, design->response, error)) ||
        (design->weights && !(filter->weights = buffer_from_doubles(
                                  device, design->weights, geometry->view_count, error))) ||
        (design->dampings && !(filter->dampings = buffer_from_doubles(
                                   device, design->dampings, packing_planes(packing), error)))) {
        view_filter_free(filter);
        return NULL;
    }
    return filter;
}

void view_filter_free(ViewFilter *filter) {
    if (filter) {
        buffer_free(filter->response);
        buffer_free(filter->weights);
        buffer_free(filter->dampings);
        buffer_free(filter->roots);
        buffer_free(filter->batch);
        free(filter);
    }
}

// What one call filters. Without frames, the kernels lack their arguments, which come last.
typedef struct {
    Buffer *sinogram;
    const CorrectionPass *frames;
    const char *input_option;
    size_t unused_arguments;
} Views;

static ShortText options_for(const ViewFilter *filter, const Views *views) {
    ShortText options = packing_options(filter->packing, views->input_option);
    text_append(options.text, sizeof options.text, "%s", filter->dampings ? " -DDAMPED" : "");
    return options;
}

static bool filter_fused(const ViewFilter *filter, const Views *views, int64_t pairs,
                         Error *error) {
    const int lanes = filter->packing.lanes;
    // The longest lines have so many items that each lacks the registers for four lanes.
    const int part = lanes == 1 || filter->length > LONGEST_TRADED_WHOLE ? 1 : 4;
    ShortText options = options_for(filter, views);
    text_append(options.text, sizeof options.text, " -DLENGTH=%" PRId64 " -DPART=%d",
                filter->length, part);
    const Launch launch =
        filter->device->gpu_kernels
            ? (Launch){"prep/view_filter_gpu.cl", "filter_views", options.text,
                       .groups = {pairs * lanes / part}, .items = {filter->length / 16}}
            : (Launch){"prep/view_filter_cpu.cl", "filter_views", options.text,
                       .groups = {lanes == 1 ? divide_up(pairs, 8) : pairs}};
    const KernelArgument arguments[] = {
        ARG_BUFFER(views->sinogram),   ARG_BUFFER(filter->weights),
        ARG_BUFFER(filter->response),  ARG_BUFFER(filter->dampings),
        ARG_BUFFER(filter->roots),     ARG_LONG(pairs),
        ARG_INT(filter->view_count),   ARG_INT(filter->width),
        ARG_INT(filter->extend_edges), CORRECTION_ARGUMENTS(views->frames)};
    return launch_kernel(filter->device, &launch, arguments,
                         COUNT_OF(arguments) - views->unused_arguments, error);
}

static bool filter_batch(const ViewFilter *filter, const Views *views, Range pairs, FftShape shape,
                         Error *error) {
    Device *device = filter->device;
    const char *file = "prep/view_filter.cl";
    const ShortText options = options_for(filter, views);
    const bool has_frames = views->unused_arguments == 0;
    const Launch pad =
        launch_lines(file, "pad_views", options.text,
                     pairs.count * (has_frames ? filter->packing.lanes : 1), shape.length);
    const Launch multiply = launch_lines(file, "multiply_spectra", options.text,
                                         pairs.count * filter->packing.lanes, shape.length / 2);
    const Launch crop = launch_lines(file, "crop_views", options.text, pairs.count, filter->width);
    const KernelArgument arguments[] = {ARG_BUFFER(filter->batch),
                                        ARG_BUFFER(views->sinogram),
                                        ARG_BUFFER(filter->weights),
                                        ARG_LONG(pairs.start),
                                        ARG_INT(filter->view_count),
                                        ARG_INT(filter->width),
                                        ARG_INT(shape.length),
                                        ARG_INT(filter->extend_edges),
                                        CORRECTION_ARGUMENTS(views->frames)};
    return launch_kernel(device, &pad, arguments, COUNT_OF(arguments) - views->unused_arguments,
                         error) &&
           fft_transform(filter->batch, shape, false, error) &&
           LAUNCH(device, &multiply, error, ARG_BUFFER(filter->batch), ARG_BUFFER(filter->response),
                  ARG_BUFFER(filter->dampings), ARG_LONG(pairs.start), ARG_INT(filter->view_count),
                  ARG_INT(shape.length / 2)) &&
           fft_transform(filter->batch, shape, true, error) &&
           LAUNCH(device, &crop, error, ARG_BUFFER(views->sinogram), ARG_BUFFER(filter->batch),
                  ARG_LONG(pairs.start), ARG_INT(filter->view_count), ARG_INT(filter->width),
                  ARG_INT(shape.length));
}

bool view_filter_apply(const ViewFilter *filter, Buffer *sinogram, const CorrectionPass *frames,
                       Error *error) {
    static const CorrectionPass NONE;
    const size_t their_arguments = COUNT_OF(((KernelArgument[]){CORRECTION_ARGUMENTS(&NONE)}));
    const Views views =
        frames ? (Views){sinogram, frames, tensor_input_option(frames->raw.frames.dtype), 0}
               : (Views){sinogram, &NONE, "", their_arguments};
    const int64_t pairs = filter->packing.groups * divide_up(filter->view_count, 2);
    if (filter->roots) {
        return filter_fused(filter, &views, pairs, error);
    }
    const FftShape shape = fft_usual_shape(filter->device, filter->length, filter->packing.lanes);
    const int64_t most = shape.batch / filter->packing.lanes;
    for (int64_t first = 0; first < pairs; first += most) {
        if (!filter_batch(filter, &views, range_of(first, min64(most, pairs - first)), shape,
                          error)) {
            return false;
        }
    }
    return true;
}

bool view_filter_lines(const ViewFilter *filter, Buffer *lines, int64_t count, Error *error) {
    ViewFilter longer = *filter;
    longer.view_count = count;
    return view_filter_apply(&longer, lines, NULL, error);
}
