#include "server/ops/delivery.h"

#include "lib/device/rescale.h"
#include "lib/format/formats.h"
#include "server/ops/array_params.h"
#include "server/ops/holding.h"

#include <math.h>
#include <stdlib.h>

#define FIRST_PASS 0.8 // of the progress, where there are two

// A task whose slabs pass through a buffer, to be measured or to change their type.
typedef struct {
    Device *device;
    const SlabTask *inner;
    bool measures;
    ValueRange range;
    Misfits misfits;
} Relay;

static int64_t relay_bytes(void *state, int64_t rows) {
    const SlabTask *inner = ((const Relay *)state)->inner;
    const int64_t all = shape_count(&inner->output_shape) * dtype_size(inner->output_dtype);
    const int64_t extent = max64(inner->output_shape.dims[inner->output_axis], 1);
    return (inner->is_undivided ? all : all / extent * rows) +
           (inner->scratch_bytes ? inner->scratch_bytes(inner->state, rows) : 0);
}

static bool relay_slab(void *state, const Slab *slab, Error *error) {
    Relay *relay = state;
    const SlabTask *inner = relay->inner;
    const Shape *shape = &slab->output.layout.shape;
    Slab own = *slab;
    const bool ok = tensor_new(&own.output, relay->device, inner->output_dtype, *shape, error) &&
                    inner->compute(inner->state, &own, error) &&
                    (relay->measures ? tensor_measure_range(&own.output, &relay->range, error) &&
                                           tensor_copy(&slab->output, &own.output, NULL, error)
                                     : tensor_rescale(&slab->output, &own.output, relay->range,
                                                      &relay->misfits, error));
    buffer_free(own.output.buffer);
    return ok;
}

static SlabTask relayed(Relay *relay, DType dtype) {
    SlabTask task = *relay->inner;
    task.state = relay;
    task.compute = relay_slab;
    task.scratch_bytes = relay_bytes;
    task.output_dtype = dtype;
    return task;
}

// What the file is to hold.
typedef struct {
    DType dtype;
    bool has_range; // or is to get one
    ValueRange range;
    bool is_sequential;
} Wish;

static bool read_wish(const cJSON *sink, const Product *product, Wish *wish, Error *error) {
    static const DType DTYPES[] = {DTYPE_FLOAT32, DTYPE_UINT8, DTYPE_UINT16};
    const int choice = param_choice(sink, "dtype", SINK_DTYPES);
    const cJSON *range = json_get(sink, "range");
    const Format *format =
        json_get(sink, "file") ? format_to_write(json_text(sink, "file"), error) : NULL;
    *wish = (Wish){choice < 0 ? product->dtype : DTYPES[choice], .range = {NAN, NAN},
                   .is_sequential =
                       format && (format_traits(format).is_sequential || sink_is_compressed(sink))};
    if (range) {
        wish->range = (ValueRange){range->child->valuedouble, range->child->next->valuedouble};
    }
    const bool fits = wish->dtype == product->dtype || wish->dtype == DTYPE_FLOAT32 ||
                      product->dtype == DTYPE_UINT8;
    wish->has_range = range || !fits;
    return choice < 0 || product->dtype != DTYPE_COMPLEX64 ||
           FAIL(error, ERROR_UNSUPPORTED_TYPE,
                "Complex numbers cannot become %s. Leave \"dtype\" out.", dtype_name(wish->dtype));
}

static bool write_as_wished(Call *call, const SlabTask *task, const Input *input, Product product,
                            const Wish *wish, Error *error) {
    if (!wish->has_range && wish->dtype == product.dtype) {
        return stream_to_product(call, task, input, &product, error);
    }
    const double ends[] = {wish->range.low, wish->range.high};
    Relay relay = {call->device, task,
                   .range =
                       wish->has_range
                           ? wish->range
                           : (ValueRange){0, wish->dtype == DTYPE_UINT8 ? UINT8_MAX : UINT16_MAX}};
    if (wish->has_range) {
        json_set(call->result, "range", cJSON_CreateDoubleArray(ends, 2));
        product.range = ends;
    }
    product.dtype = wish->dtype;
    const SlabTask converting = relayed(&relay, wish->dtype);
    const bool ok = stream_to_product(call, &converting, input, &product, error);
    if (wish->has_range) {
        json_set(call->result, "clipped", cJSON_CreateBool(relay.misfits.clipped));
    }
    if (relay.misfits.not_finite) {
        call_warn(call, "Some values are not finite. As integers, NaN became 0, and infinities the "
                        "ends of the range.");
    }
    return ok;
}

static bool comes_in_order(const SlabTask *task) {
    bool in_order = true;
    for (int axis = 0; axis < task->output_axis; axis++) {
        in_order = in_order && task->output_shape.dims[axis] == 1;
    }
    return in_order || task->is_undivided;
}

// Integers that fit keep their numbers. Labels are int32, and would be lost by scaling, so that
// type is scaled only to a range that the user gives.
static bool adopt_range(Wish *wish, DType dtype, ValueRange found, Error *error) {
    const double low = isfinite(found.low) ? found.low : 0;
    const bool fits =
        dtype_is_integer(dtype) && low >= 0 && found.high <= dtype_greatest(wish->dtype);
    wish->has_range = !fits;
    // A range of no width would divide by zero.
    wish->range = found.high > low ? found : (ValueRange){low, low + fmax(fabs(low), 1)};
    return fits || dtype != DTYPE_INT32 ||
           FAIL(
               error, ERROR_UNSUPPORTED_TYPE,
               "The integers from %.0f to %.0f do not fit %s. Leave \"dtype\" out to keep them, or "
               "give a \"range\" to scale them.",
               found.low, found.high, dtype_name(wish->dtype));
}

bool stream_to_output(Call *call, const SlabTask *task, const Input *input, const Product *product,
                      Error *error) {
    const char *field = product->field ? product->field : "output";
    Wish wish;
    if (!read_wish(json_get(call->params, field), product, &wish, error)) {
        return BLAME(error, field);
    }
    if (!output_check_size(call, wish.dtype, &product->shape, error)) {
        return false;
    }
    const bool measures = wish.has_range && isnan(wish.range.low);
    if (!measures && (!wish.is_sequential || comes_in_order(task))) {
        return write_as_wished(call, task, input, *product, &wish, error);
    }
    // The whole array must be there before its first element can be written.
    Holding whole;
    Relay relay = {call->device, task, .measures = true, .range = {INFINITY, -INFINITY}};
    const SlabTask first = measures ? relayed(&relay, task->output_dtype) : *task;
    if (!stream_unpack(call, input, error) ||
        !holding_create(call, field, task->output_dtype, &task->output_shape, &whole, error) ||
        !stream_to_sink(call, &first, input, &whole.sink, call_take_progress(call, FIRST_PASS),
                        error)) {
        return false;
    }
    if (measures && !adopt_range(&wish, product->dtype, relay.range, error)) {
        return BLAME(error, field);
    }
    SlabTask second = copying_task(&whole.input);
    for (second.output_axis = 0; second.output_axis < task->output_shape.ndim - 1 &&
                                 task->output_shape.dims[second.output_axis] == 1;) {
        second.output_axis++;
    }
    second.input_axes[0] = second.output_axis;
    return write_as_wished(call, &second, &whole.input, *product, &wish, error);
}

// What a file says of its values still holds, unless packed integers are read as stored.
Product product_like(const Input *input) {
    const Reader *file = input->file;
    Product product = {.dtype = input->dtype, .shape = input_shape(input)};
    const bool is_packed = file && reader_info(file)->range[0] < reader_info(file)->range[1];
    product.units =
        file && reader_info(file)->units[0] && !is_packed ? reader_info(file)->units : NULL;
    product.voxel_um = file ? reader_info(file)->voxel_um : 0;
    for (int axis = 0; axis < input->selection.box.ndim; axis++) {
        product.voxel_um =
            llabs(input->selection.box.ranges[axis].step) == 1 ? product.voxel_um : 0;
    }
    return product;
}
