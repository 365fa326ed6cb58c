#include "server/engine/delivery.h"

#include "lib/device/rescale.h"
#include "lib/format/formats.h"
#include "server/engine/intermediate.h"
#include "server/engine/output.h"
#include "server/engine/parts.h"
#include "server/engine/stream.h"
#include "server/params/places.h"

#include <math.h>

#define FIRST_PASS 0.8 // of the progress, where there are two

// A task whose slabs pass through a buffer, to be measured or to change their type.
typedef struct {
    Device *device;
    DType dtype; // of the output
    const SlabTask *inner;
    bool measures;
    ValueRange range;
    Misfits misfits;
} Conversion;

static int64_t conversion_bytes(void *state, int64_t rows) {
    const SlabTask *inner = ((const Conversion *)state)->inner;
    const int64_t all = shape_count(&inner->output_shape) * dtype_size(inner->output_dtype);
    const int64_t extent = max64(inner->output_shape.dims[inner->output_axis], 1);
    return (inner->is_undivided ? all : all / extent * rows) +
           (inner->scratch_bytes ? inner->scratch_bytes(inner->state, rows) : 0);
}

static bool convert_slab(void *state, const Slab *slab, Error *error) {
    Conversion *conversion = state;
    const SlabTask *inner = conversion->inner;
    const Shape *shape = &slab->output.layout.shape;
    if (!slab->is_last_term) {
        return inner->compute(inner->state, slab, error);
    }
    Slab own = *slab;
    const bool ok =
        tensor_new(&own.output, conversion->device, inner->output_dtype, *shape, error) &&
        inner->compute(inner->state, &own, error) &&
        (conversion->measures ? tensor_measure_range(&own.output, &conversion->range, error) &&
                                    tensor_copy(&slab->output, &own.output, NULL, error)
                              : tensor_rescale(&slab->output, &own.output, conversion->range,
                                               &conversion->misfits, error));
    buffer_free(own.output.buffer);
    return ok;
}

// `state` is a Conversion, or NULL to leave the elements as they are.
static bool stream_task(void *state, Call *call, const Pass *given, Error *error) {
    Conversion *conversion = state;
    Pass pass = *given;
    if (conversion) {
        conversion->inner = &given->task;
        pass.task.state = conversion;
        pass.task.compute = convert_slab;
        pass.task.scratch_bytes = conversion_bytes;
        pass.task.output_dtype = conversion->dtype;
    }
    return stream_pass(call, &pass, error);
}

static bool stream_converted(Call *call, const Pass *pass, Conversion *conversion, Error *error) {
    return pass->parts.count ? parts_run(call, pass, &(PartSink){conversion, stream_task}, error)
                             : stream_task(conversion, call, pass, error);
}

// What the file is to hold.
typedef struct {
    DType dtype;
    bool has_range; // The range is given, or is to be measured.
    ValueRange range;
    bool is_sequential;
} OutputOptions;

static bool read_options(const cJSON *sink, const Product *product, OutputOptions *options,
                         Error *error) {
    const int choice = param_choice(sink, "dtype", SINK_DTYPES);
    const cJSON *range = json_get(sink, "range");
    const Format *format =
        json_get(sink, "file") ? format_to_write(json_text(sink, "file"), error) : NULL;
    *options = (OutputOptions){
        choice < 0 ? product->dtype : SINK_DTYPE_VALUES[choice], .range = {NAN, NAN},
        .is_sequential = format && (format_traits(format).is_sequential || sink_compression(sink))};
    if (range) {
        options->range = (ValueRange){range->child->valuedouble, range->child->next->valuedouble};
    }
    const bool fits = options->dtype == product->dtype || options->dtype == DTYPE_FLOAT32 ||
                      product->dtype == DTYPE_UINT8;
    options->has_range = range || !fits;
    return choice < 0 || product->dtype != DTYPE_COMPLEX64 ||
           FAIL(error, ERROR_UNSUPPORTED_TYPE,
                "Complex numbers cannot become %s. Leave \"dtype\" out.",
                dtype_name(options->dtype));
}

static bool write_converted(Call *call, const Pass *given, const OutputOptions *options,
                            Error *error) {
    if (!options->has_range && options->dtype == given->product.dtype) {
        return stream_converted(call, given, NULL, error);
    }
    Pass pass = *given;
    const double ends[] = {options->range.low, options->range.high};
    Conversion conversion = {
        call->plan.device, options->dtype,
        .range = options->has_range
                     ? options->range
                     : (ValueRange){0, options->dtype == DTYPE_UINT8 ? UINT8_MAX : UINT16_MAX}};
    if (options->has_range) {
        json_set(call->result, "range", cJSON_CreateDoubleArray(ends, 2));
        pass.product.range = ends;
    }
    pass.product.dtype = options->dtype;
    const bool ok = stream_converted(call, &pass, &conversion, error);
    if (options->has_range) {
        json_set(call->result, "clipped", cJSON_CreateBool(conversion.misfits.clipped));
    }
    if (conversion.misfits.not_finite) {
        CALL_WARN(call, "Some values are not finite. As integers, NaN became 0, and infinities the "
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
static bool adopt_range(OutputOptions *options, DType dtype, ValueRange found, Error *error) {
    const double low = isfinite(found.low) ? found.low : 0;
    const bool fits =
        dtype_is_integer(dtype) && low >= 0 && found.high <= dtype_greatest(options->dtype);
    options->has_range = !fits;
    // A range of no width would divide by zero.
    options->range = found.high > low ? found : (ValueRange){low, low + fmax(fabs(low), 1)};
    return fits || dtype != DTYPE_INT32 ||
           FAIL(
               error, ERROR_UNSUPPORTED_TYPE,
               "The integers from %.0f to %.0f do not fit %s. Leave \"dtype\" out to keep them, or "
               "give a \"range\" to scale them.",
               found.low, found.high, dtype_name(options->dtype));
}

static bool conclude(Pass *pass, Error *error) {
    return !pass->conclude || pass->conclude(pass->state, pass, error);
}

// Copies the whole array to its output, along the first axis that can be cut.
static bool write_whole(Call *call, const Pass *pass, Intermediate *whole,
                        const OutputOptions *options, Error *error) {
    const Source source = source_of_intermediate(pass->product.field, whole);
    Pass copying = pass_copying(&source);
    int axis = 0;
    while (axis < whole->shape.ndim - 1 && whole->shape.dims[axis] == 1) {
        axis++;
    }
    copying.task.input_axes[0] = copying.task.output_axis = axis;
    copying.product = pass->product;
    copying.monitor = monitor_part(&pass->monitor, FIRST_PASS, 1);
    return write_converted(call, &copying, options, error);
}

// Parts lie end to end, so that a slab can be less than one of them.
static Shape shape_to_keep(const Pass *pass) {
    return pass->parts.count ? shape_merged(&pass->task.output_shape) : pass->task.output_shape;
}

bool deliver_pass(Call *call, Pass *pass, Error *error) {
    const char *field = pass->product.field;
    OutputOptions options;
    if (!read_options(json_get(call->params, field), &pass->product, &options, error)) {
        return BLAME(error, field);
    }
    const bool measures = options.has_range && isnan(options.range.low);
    if (!measures && (!options.is_sequential || comes_in_order(&pass->task))) {
        const bool ok = write_converted(call, pass, &options, error) && conclude(pass, error);
        if (pass->repeats) {
            outputs_close(call);
        }
        return ok;
    }
    // The whole array must be there before its first element can be written.
    Intermediate whole = {pass->task.output_dtype, .shape = shape_to_keep(pass)};
    Conversion conversion = {call->plan.device, whole.dtype, .measures = true,
                             .range = {INFINITY, -INFINITY}};
    Pass first = *pass;
    first.product.field = NULL;
    first.intermediate = &whole;
    first.monitor = monitor_part(&pass->monitor, 0, FIRST_PASS);
    const bool ok =
        stream_converted(call, &first, measures ? &conversion : NULL, error) &&
        conclude(pass, error) &&
        (pass->repeats ||
         ((!measures || adopt_range(&options, pass->product.dtype, conversion.range, error) ||
           BLAME(error, field)) &&
          write_whole(call, pass, &whole, &options, error)));
    intermediate_free(call, &whole);
    return ok;
}
