#include "server/ops/input.h"

#include "lib/base/system.h"
#include "lib/scan/choice.h"
#include "server/ops/array_params.h"
#include "server/ops/early.h"

#include <string.h>

static bool open_file(Call *call, const char *path, const char *dataset, bool is_raw, Input *input,
                      Error *error) {
    if (call->file_count == MOST_INPUTS) {
        return FAIL(error, ERROR_TOO_LARGE, "A job can read at most %d arrays.", MOST_INPUTS);
    }
    const double start = system_seconds();
    Warnings warnings = {0};
    Reader *file = open_chosen_array(call->service->options.roots, path, dataset, &warnings, error);
    if (warnings.count > 0) {
        call_warn(call, "%s", warnings.sentences[0]);
    }
    warnings_clear(&warnings);
    call->report->tally.read_s += system_seconds() - start;
    if (file) {
        call->files[call->file_count++] = file;
        if (!is_raw && !call->op->reads_raw && !reader_interpret(file, error)) {
            return false;
        }
        input->file = file;
        input->dtype = reader_info(file)->dtype;
        input->whole = reader_info(file)->shape;
    }
    if (file && reader_info(file)->unwritten > 0) {
        call_warn(call,
                  "%.3g %% of %.100s in %.200s was never written, and reads as its fill value. Was "
                  "the scan cut short?",
                  100 * reader_info(file)->unwritten, reader_info(file)->dataset,
                  path_name(reader_info(file)->path.text));
    }
    if (file && reader_info(file)->caution[0]) {
        call_warn(call, "%s", reader_info(file)->caution);
    }
    return file && early_check_file(call, file, error);
}

static bool check_size(const Call *call, const Input *input, Error *error) {
    const Limits *limits = &call->service->options.limits;
    const Shape shape = input_shape(input);
    const int64_t size = dtype_size(input->dtype);
    const double written = input->file ? 1 - reader_info(input->file)->unwritten : 1;
    return call->op->only_describes ||
           (limits_check_array(limits, input->dtype, &shape, error) &&
            limits_check_unwritten(limits, shape_count(&shape) * size,
                                   (int64_t)(written * (double)(shape_count(&input->whole) * size)),
                                   error) &&
            (call->takes_samples || early_check_shape(call, &shape, error)));
}

static Array *bound_array(const Call *call, const cJSON *source, Error *error) {
    const char *name = array_named_by(source);
    int bound = 0; // when the job was submitted, so it is there
    while (strcmp(promise_name(call->bindings[bound]), name) != 0) {
        bound++;
    }
    return promise_array(call->bindings[bound], error);
}

Array *input_bound_array(const Call *call, const char *field, Error *error) {
    return bound_array(call, json_get(call->params, field), error);
}

static bool open_array(const Call *call, const cJSON *source, Input *input, Error *error) {
    input->array = bound_array(call, source, error);
    if (!input->array) {
        return false;
    }
    const ArrayInfo info = store_describe(call->service->store, input->array);
    input->dtype = info.dtype;
    input->whole = info.shape;
    return array_check_dense(&info, error);
}

bool input_open(Call *call, const char *field, Input *input, Error *error) {
    return input_open_source(call, json_get(call->params, field), field, input, error);
}

bool input_open_source(Call *call, const cJSON *source, const char *field, Input *input,
                       Error *error) {
    const char *select = json_text(source, "select");
    *input = (Input){.field = field};
    return ((array_named_by(source)
                 ? open_array(call, source, input, error)
                 : open_file(call, json_text(source, "file"), json_text(source, "dataset"),
                             param_flag(source, "raw", false), input, error)) &&
            selection_parse(select ? select : "", &input->whole, &input->selection, error) &&
            check_size(call, input, error)) ||
           BLAME(error, field);
}

bool input_open_file(Call *call, const char *path, const char *dataset, const char *field,
                     Input *input, Error *error) {
    *input = (Input){.field = field};
    if (!open_file(call, path, dataset, false, input, error)) {
        return BLAME(error, field);
    }
    input->selection = selection_all(&input->whole);
    return check_size(call, input, error) || BLAME(error, field);
}

Shape input_shape(const Input *input) {
    return selection_shape(&input->selection);
}

bool input_expect(const Input *input, int fewest, int most, const char *axes, Error *error) {
    const Shape shape = input_shape(input);
    if (input->dtype == DTYPE_COMPLEX64) {
        return FAIL_AT(error, ERROR_UNSUPPORTED_TYPE, input->field,
                       "\"%s\" is complex, and must be real.", input->field);
    }
    if (shape.ndim < fewest || shape.ndim > most) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, input->field,
                       "\"%s\" has the shape %s, and must be %s.", input->field,
                       shape_text(&shape).text, axes);
    }
    return shape_count(&shape) > 0 ||
           FAIL_AT(error, ERROR_SHAPE_MISMATCH, input->field,
                   "\"%s\" is empty: of the shape %s, %s is selected.", input->field,
                   shape_text(&input->whole).text, shape_text(&shape).text);
}

bool input_expect_alike(const Input *input, const Input *other, Error *error) {
    const Shape shape = input_shape(input);
    const Shape wanted = input_shape(other);
    return shape_equal(&shape, &wanted) ||
           FAIL_AT(error, ERROR_SHAPE_MISMATCH, input->field,
                   "\"%s\" has the shape %s, and must have the %s of \"%s\".", input->field,
                   shape_text(&shape).text, shape_text(&wanted).text, other->field);
}

bool input_read_box(const Call *call, const Input *input, const Box *box, void *to, Error *error) {
    return input->file ? reader_read(input->file, box, to, error)
                       : store_read(call->service->store, input->array, box, to, error);
}

double *input_read_list(Call *call, const Input *input, Error *error) {
    const Box *box = &input->selection.box;
    const int64_t count = box_count(box);
    void *elements = call_allocate(call, count, dtype_size(input->dtype), error);
    double *values = elements ? call_allocate(call, count, sizeof *values, error) : NULL;
    if (!values || !input_read_box(call, input, box, elements, error)) {
        error_blame(error, input->field);
        return NULL;
    }
    for (int64_t i = 0; i < count; i++) {
        values[i] = dtype_value(input->dtype, elements, i);
    }
    return values;
}
