// Averaging a scan's flats and darks.

#include "lib/prep/fields.h"
#include "server/ops/field_input.h"
#include "server/ops/holding.h"
#include "server/ops/scan.h"
#include "server/ops/stream.h"

#include <inttypes.h>
#include <string.h>

static bool average_slab(void *fields, const Slab *slab, Error *error) {
    return fields_average(fields, &slab->output, &slab->inputs[0], &slab->inputs[1], error);
}

static int64_t scratch_bytes(void *state, int64_t rows) {
    const Fields *fields = state;
    return (fields->flats.count + fields->darks.count) * (rows + 1) * (int64_t)sizeof(float);
}

static bool make_stack(Call *call, const Input *frames, FieldStack *stack, Error *error) {
    stack->count = frames->field ? input_shape(frames).dims[0] : 0;
    stack->used = call_allocate(call, stack->count, sizeof *stack->used, error);
    stack->levels = call_allocate(call, stack->count, sizeof *stack->levels, error);
    if (stack->used) {
        memset(stack->used, 1, (size_t)stack->count);
    }
    return stack->used && stack->levels;
}

static bool average(Scan *scan, Fields *fields, const Input stacks[2], Error *error) {
    Shape shape = input_shape(&stacks[0]);
    shape.dims[0] = 1 + fields_series_count(fields);
    const SlabTask task = {fields,
                           average_slab,
                           scratch_bytes,
                           .more_inputs = fields->darks.count > 0,
                           .input_axes = {1, 1},
                           .output_axis = 1,
                           .output_shape = shape};
    Holding holding;
    fields->has_beam = false;
    if (!holding_create(scan->call, "flats", DTYPE_FLOAT32, &shape, &holding, error)) {
        return false;
    }
    scan->fields = holding.input;
    return stream_to_sink(scan->call, &task, stacks, &holding.sink,
                          call_prelude_monitor(scan->call), error);
}

static bool finds_strays(Call *call, Fields *fields) {
    const StrayFrames strays = fields_screen(fields);
    const struct {
        int64_t count, of;
        const char *fault;
    } kinds[] = {
        {strays.darks[1], fields->darks.count, "darks are bright, as if the shutter was open"},
        {strays.darks[0], fields->darks.count, "darks are blank, or much darker than the others"},
        {strays.flats[0], fields->flats.count, "flats are dim, as if the shutter was closed"},
        {strays.flats[1], fields->flats.count,
         "flats are saturated, or much brighter than the others"},
    };
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].count > 0) {
            call_warn(call, "%" PRId64 " of the %" PRId64 " %s. They were left out.",
                      kinds[i].count, kinds[i].of, kinds[i].fault);
            found = true;
        }
    }
    return found;
}

static bool place_views(Scan *scan, const Fields *fields, const double *times, Error *error) {
    const int64_t count = scan->geometry.view_count;
    double *places = call_allocate(scan->call, count, sizeof *places, error);
    if (!places) {
        return false;
    }
    fields_place_views(fields, times, places, count);
    json_set_integer(scan->call->result, "flat_series", fields_series_count(fields));
    return (scan->preparation.correction.flat_places =
                buffer_from_doubles(scan->call->device, places, count, error));
}

bool scan_average_fields(Scan *scan, const ScanInput *input, Range rows, Error *error) {
    Call *call = scan->call;
    FieldInput given;
    if (!field_input_open(call, input, &given, error)) {
        return false;
    }
    if (!given.flats.field && !given.darks.field) {
        return true;
    }
    // Without flats, one view shows how bright a dark may be.
    Input stacks[2] = {given.flats.field ? given.flats : input->frames, given.darks};
    if (!given.flats.field) {
        selection_narrow(&stacks[0].selection, 0, range_of(scan->geometry.view_count / 2, 1));
    }
    for (int i = 0; i < 2 && stacks[i].field; i++) {
        selection_narrow(&stacks[i].selection, 1, rows);
    }
    scan->preparation.correction.has_dark = given.darks.field != NULL;
    Fields fields = {.times = given.flat_times, .zingers = scan->preparation.binning.zingers};
    if (!make_stack(call, &stacks[0], &fields.flats, error) ||
        !make_stack(call, &stacks[1], &fields.darks, error) ||
        !average(scan, &fields, stacks, error) ||
        (finds_strays(call, &fields) && !average(scan, &fields, stacks, error))) {
        return false;
    }
    return !given.flats.field ||
           (fields.has_beam ? place_views(scan, &fields, given.view_times, error)
                            : FAIL_AT(error, ERROR_NO_SIGNAL, "flats",
                                      "The flats carry no signal: no pixel is brighter than in the "
                                      "darks. Was the beam off, or are flats and darks swapped?"));
}
