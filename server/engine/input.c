#include "server/engine/input.h"

#include "lib/base/system.h"
#include "lib/scan/choice.h"
#include "lib/scan/frames.h"
#include "server/engine/descriptions.h"
#include "server/params/places.h"

#include <string.h>

static bool open_file(Call *call, const cJSON *value, Source *source, Error *error) {
    const double start = system_seconds();
    Reader *file =
        open_chosen_array(call->plan.parser, json_text(value, "file"), json_text(value, "dataset"),
                          call->op->only_describes ? &call->plan.warnings : NULL, error);
    call->tally.read_s += system_seconds() - start;
    const bool is_raw = call->op->reads_raw || param_flag(value, "raw", false);
    if (!plan_adopt_file(&call->plan, file, error) || !(is_raw || reader_interpret(file, error))) {
        return false;
    }
    if (json_get(value, "order")) {
        const bool has_sinograms = param_choice(value, "order", SOURCE_ORDERS) > 0;
        reader_set_order(file, has_sinograms ? ORDER_SINOGRAMS : ORDER_PROJECTIONS);
    }
    *source = source_of_file(source->field, file);
    return true;
}

static Array *bound_array(const Call *call, const cJSON *value, Error *error) {
    const char *name = array_named_by(value);
    int bound = 0; // It was bound when the job was submitted, so it is there.
    while (strcmp(promise_name(call->bindings[bound]), name) != 0) {
        bound++;
    }
    return promise_array(call->bindings[bound], error);
}

Array *input_bound_array(const Call *call, const char *field, Error *error) {
    return bound_array(call, json_get(call->params, field), error);
}

static bool open_array(Call *call, const cJSON *value, Source *source, Error *error) {
    if (!(source->array = bound_array(call, value, error))) {
        return false;
    }
    const ArrayInfo info = store_describe(call->engine.store, source->array);
    source->dtype = info.dtype;
    source->whole = info.shape;
    return array_check_dense(&info, error);
}

bool input_check_size(const Call *call, const Source *source, Error *error) {
    const Limits *limits = call->engine.limits;
    const Shape shape = source_shape(source);
    const int64_t size = dtype_size(source->dtype);
    const double written = source->file ? 1 - reader_info(source->file)->unwritten : 1;
    return call->op->only_describes || source->intermediate ||
           (limits_check_array(limits, source->dtype, &shape, error) &&
            limits_check_unwritten(
                limits, shape_count(&shape) * size,
                (int64_t)(written * (double)(shape_count(&source->whole) * size)), error)) ||
           BLAME(error, source->field);
}

// Flats of square frames would fit either way round, so their source must say which is meant.
static bool check_fields_say_transpose(const Call *call, const cJSON *value, const char *field,
                                       Error *error) {
    return (strcmp(field, "flats") != 0 && strcmp(field, "darks") != 0) ||
           json_get(value, "transpose") ||
           !param_flag(json_get(call->params, "input"), "transpose", false) ||
           FAIL(error, ERROR_AMBIGUOUS_SCAN,
                "The input is transposed, so the source of \"%s\" needs \"transpose\" too: true if "
                "they are stored like the input's frames, or false if they are upright already.",
                field);
}

// As with a TIFF's orientation, "select" counts the rows and columns after they are swapped.
static bool apply_transpose(const cJSON *value, Source *source, Error *error) {
    if (!param_flag(value, "transpose", false)) {
        return true;
    }
    if (source->whole.ndim < 2) {
        return FAIL(error, ERROR_SHAPE_MISMATCH,
                    "\"transpose\" swaps the last two axes, and this array has the shape %s.",
                    shape_text(&source->whole).text);
    }
    frames_transpose(source);
    return true;
}

// As with a file that states its order, "select" counts along the axes as they are stored.
static bool apply_order(const cJSON *value, Source *source, Error *error) {
    const int order = param_choice(value, "order", SOURCE_ORDERS);
    if (!json_get(value, "order")) {
        return true;
    }
    if (order > 0 && source->whole.ndim > 2 && (!source->file || source->whole.ndim > 3)) {
        return FAIL(error, ERROR_INVALID_VALUE,
                    "\"order\": \"sinograms\" is for a file or a folder with three axes. Store "
                    "this array as (angle, row, column), or write it to a file.");
    }
    if (source->file) {
        frames_put_first(source);
        reader_set_order(source->file, ORDER_PROJECTIONS);
    }
    return true;
}

bool input_open_value(Call *call, const cJSON *value, const char *field, Source *source,
                      Error *error) {
    const char *select = json_text(value, "select");
    *source = (Source){.field = field};
    if (!check_fields_say_transpose(call, value, field, error) ||
        !(array_named_by(value) ? open_array : open_file)(call, value, source, error) ||
        !apply_transpose(value, source, error) ||
        !selection_parse(select ? select : "", &source->whole, &source->selection, error) ||
        !apply_order(value, source, error) || !source_recall(call, source, error)) {
        return BLAME(error, field);
    }
    return input_check_size(call, source, error);
}

bool input_open(Call *call, const char *field, Source *source, Error *error) {
    return input_open_value(call, json_get(call->params, field), field, source, error);
}

bool input_open_optional(Call *call, const char *field, Source *source, Error *error) {
    *source = (Source){0};
    return !json_get(call->params, field) || input_open(call, field, source, error);
}

bool input_read_box(const Call *call, const Source *source, const Box *box, void *to,
                    Error *error) {
    return (source->file ? reader_read(source->file, box, to, error)
                         : store_read(call->engine.store, source->array, box, to, error)) ||
           BLAME(error, source->field);
}

// The selection has one index along the merged axis.
static Box unmerged_box(const Source *source) {
    const Box *merged = &source->selection.box;
    const int64_t index = merged->ranges[0].start;
    Box box = {
        merged->ndim + 1,
        {range_of(index / source->merged_length, 1), range_of(index % source->merged_length, 1)}};
    for (int axis = 1; axis < merged->ndim; axis++) {
        box.ranges[axis + 1] = merged->ranges[axis];
    }
    return box;
}

bool input_read_numbers(const Call *call, const Source *source, double *numbers, Error *error) {
    const Box box = source->merged_length ? unmerged_box(source) : source->selection.box;
    const bool ok = input_read_box(call, source, &box, numbers, error);
    dtype_widen(source->dtype, numbers, ok ? box_count(&source->selection.box) : 0);
    return ok;
}

double *input_read_list(Call *call, const Source *source, Error *error) {
    double *numbers =
        plan_allocate(&call->plan, box_count(&source->selection.box), sizeof *numbers, error);
    return numbers && input_read_numbers(call, source, numbers, error) ? numbers : NULL;
}
