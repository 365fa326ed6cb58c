#include "lib/device/rescale.h"

#include <math.h>

#define SCANNED 256 // mirrors kernels/device/rescale.cl

static ShortText options_for(DType from, DType to) {
    return short_text("%s -DOutput=%s", tensor_input_option(from),
                      to == DTYPE_UINT8    ? "uchar -DTOP=255"
                      : to == DTYPE_UINT16 ? "ushort -DTOP=65535"
                                           : "float");
}

bool tensor_measure_range(const Tensor *values, ValueRange *range, Error *error) {
    Device *device = values->buffer->device;
    const int64_t count = shape_count(&values->layout.shape);
    const ShortText options = options_for(values->dtype, DTYPE_UINT16);
    const Launch launch = launch_lines("device/rescale.cl", "measure_range", options.text, 1,
                                       divide_up(count, SCANNED));
    int32_t ends[] = {INT32_MAX, INT32_MIN};
    Buffer *found = buffer_from(device, ends, sizeof ends, error);
    const bool ok = found &&
                    LAUNCH(device, &launch, error, ARG_BUFFER(found), ARG_BUFFER(values->buffer),
                           ARG_LONG(count)) &&
                    buffer_read(found, ends, sizeof ends, error);
    buffer_free(found);
    *range = (ValueRange){fmin(range->low, float_from_key(ends[0])),
                          fmax(range->high, float_from_key(ends[1]))};
    return ok;
}

bool tensor_rescale(const Tensor *to, const Tensor *from, ValueRange range, Misfits *misfits,
                    Error *error) {
    Device *device = to->buffer->device;
    const int64_t count = shape_count(&from->layout.shape);
    const ShortText options = options_for(from->dtype, to->dtype);
    const Launch launch = launch_lines("device/rescale.cl", "rescale", options.text, 1, count);
    const double top = to->dtype == DTYPE_UINT8 ? UINT8_MAX : UINT16_MAX;
    cl_int found[2] = {0};
    Buffer *flag = buffer_from(device, found, sizeof found, error);
    const bool ok = flag &&
                    LAUNCH(device, &launch, error, ARG_BUFFER(to->buffer), ARG_BUFFER(from->buffer),
                           ARG_LONG(count), ARG_FLOAT(range.low),
                           ARG_FLOAT(top / (range.high - range.low)), ARG_BUFFER(flag)) &&
                    buffer_read(flag, found, sizeof found, error);
    buffer_free(flag);
    *misfits = (Misfits){misfits->not_finite || found[0], misfits->clipped || found[1]};
    return ok;
}
