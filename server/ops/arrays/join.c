#include "server/engine/descriptions.h"
#include "server/engine/input.h"
#include "server/engine/output.h"
#include "server/params/places.h"

#include <stdlib.h>
#include <string.h>

#define MOST_WARNINGS 100000

static bool check_sentences(const Param *param, const cJSON *value, Error *error) {
    return check_list(param, value, &TEXT_TYPE, 0, MOST_WARNINGS, error);
}

static cJSON *sentences_schema(const Param *param) {
    return list_schema(TEXT_TYPE.schema(param), 0, MOST_WARNINGS);
}

static const ParamType SENTENCES_TYPE = {"texts", check_sentences, sentences_schema};

static bool check_request(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsObject(value) || refuse_value(param, value, "an object", error);
}

static cJSON *request_schema(const Param *param) {
    (void)param;
    return cJSON_Parse("{\"type\": \"object\"}");
}

static const ParamType REQUEST_TYPE = {"request", check_request, request_schema};

static const Param PARAMS[] = {
    {"parts", &SOURCES_TYPE, .required = true,
     .help = "HDF5 datasets, in order, that differ only in the length of their first axis."},
    {"output", &SINK_TYPE, .help = "The HDF5 file to write. Default: a name is made up."},
    {"warnings", &SENTENCES_TYPE,
     .help = "Those of the jobs that made the parts, for the file to keep."},
    {"request", &REQUEST_TYPE,
     .help =
         "The request that the parts fulfil together, for the file to keep in place of this one."},
    {0},
};

// What all parts must share.
typedef struct {
    DType dtype;
    Shape slice; // with a first axis of 1
    char units[sizeof((ReaderInfo *)0)->units];
    double range[2];
} Likeness;

static bool check_part(const Source *input, Error *error) {
    const Selection *selection = &input->selection;
    const char *path = reader_info(input->file)->path.text;
    if (strcmp(reader_info(input->file)->format, "hdf5") != 0) {
        return FAIL(error, ERROR_UNSUPPORTED_TYPE, "%s is not HDF5. Copy it to that first.", path);
    }
    if (reader_info(input->file)->is_transposed) {
        return FAIL(error, ERROR_INVALID_VALUE,
                    "Parts are joined as they are stored. Transpose the joined file instead of %s.",
                    path);
    }
    bool is_plain = selection->ndim == input->whole.ndim && selection->ndim > 0;
    for (int axis = 0; is_plain && axis < selection->ndim; axis++) {
        const Range range = selection->box.ranges[axis];
        is_plain = selection->axes[axis] == axis && range.step > 0 && range.count > 0;
    }
    return is_plain ||
           FAIL(error, ERROR_INVALID_VALUE,
                "The part in %s must have elements, keep all its axes and run forwards. "
                "Check its \"select\".",
                path);
}

static Likeness likeness_of(const Source *input) {
    const Reader *file = input->file;
    Likeness likeness = {input->dtype, .slice = source_shape(input)};

    memcpy(likeness.range, reader_info(file)->range, sizeof likeness.range);
    likeness.slice.dims[0] = 1;
    memcpy(likeness.units, reader_info(file)->units, sizeof likeness.units);
    return likeness;
}

static bool check_alike(const Likeness *first, const Source *input, Error *error) {
    const Likeness own = likeness_of(input);
    const char *difference = own.dtype != first->dtype                 ? "type"
                             : !shape_equal(&own.slice, &first->slice) ? "shape"
                             : strcmp(own.units, first->units) != 0    ? "units"
                             : own.range[0] != first->range[0] || own.range[1] != first->range[1]
                                 ? "range"
                                 : NULL;
    return !difference ||
           FAIL(error, ERROR_SHAPE_MISMATCH,
                "%s differs from the first part in its %s, so they are no one array.",
                reader_info(input->file)->path.text, difference);
}

static const char *keep_text(Call *call, const char *text, Error *error) {
    char *copy = plan_allocate(&call->plan, (int64_t)strlen(text) + 1, 1, error);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

// There may be thousands, so each is closed before the next is opened.
static bool add_part(Call *call, const cJSON *source, JoinedPart *part, Likeness *likeness,
                     OutputContents *contents, Error *error) {
    Source input;
    if (!input_open_value(call, source, "parts", &input, error) || !check_part(&input, error) ||
        !outputs_check(call, error)) {
        return false;
    }
    const Description known = source_describe(&input);
    Shape *shape = &contents->arrays[0].shape;
    if (contents->part_count++ == 0) {
        *likeness = likeness_of(&input);
        *shape = likeness->slice;
        shape->dims[0] = 0;
        memcpy(contents->spacing_um, known.spacing_um, sizeof known.spacing_um);
    }
    shape->dims[0] += source_shape(&input).dims[0];
    for (int axis = 0; axis < 3; axis++) {
        double *spacing = &contents->spacing_um[axis];
        *spacing = *spacing == known.spacing_um[axis] ? *spacing : 0;
    }
    *part = (JoinedPart){keep_text(call, reader_info(input.file)->path.text, error),
                         keep_text(call, reader_info(input.file)->dataset, error), input.whole,
                         input.selection.box, catalog_has(input.file, PROVENANCE_GROUP)};
    const bool ok = part->path && part->dataset && check_alike(likeness, &input, error) &&
                    monitor_step(&call->monitor, 0, error);
    reader_close(call->plan.files[--call->plan.file_count]);
    return ok;
}

// The file shows the parts and holds no elements, so opening it is all the work.
static bool write_file(void *state, Pass *pass, Error *error) {
    (void)pass;
    Call *call = state;
    OutputContents contents = *(OutputContents *)call->state;
    Product product = {.field = "output",
                       .shape = contents.arrays[0].shape,
                       .contents = &contents,
                       .description = {.units = contents.units}};
    memcpy(product.description.spacing_um, contents.spacing_um, sizeof contents.spacing_um);
    const Description description = output_description(call, &product);
    char *notes = output_notes(call, &description, false);
    contents.notes = notes;
    const cJSON *request = json_get(call->params, "request");
    call->request = request ? request : call->request;
    Sink unused;
    const bool ok = output_open(call, &product, (Headroom){0}, &unused, error);
    free(notes);
    return ok;
}

static bool plan_join(Call *call, Error *error) {
    const cJSON *sources = json_get(call->params, "parts");
    JoinedPart *parts =
        plan_allocate(&call->plan, cJSON_GetArraySize(sources), sizeof *parts, error);
    OutputContents *contents = call_new_state(call, sizeof *contents, error);
    Likeness *likeness = plan_allocate(&call->plan, 1, sizeof *likeness, error);
    bool ok = parts && contents && likeness && output_expect_hdf5(call, "output", error);
    for (const cJSON *source = sources->child; ok && source; source = source->next) {
        ok = add_part(call, source, &parts[contents->part_count], likeness, contents, error);
    }
    if (!ok) {
        return BLAME(error, "parts");
    }
    JSON_EACH(warning, json_get(call->params, "warnings")) {
        CALL_WARN(call, "%s", warning->valuestring);
    }
    contents->array_count = 1;
    contents->parts = parts;
    contents->arrays[0].dataset = keep_text(call, output_dataset(call, "output").text, error);
    contents->arrays[0].dtype = likeness->dtype;
    contents->units = likeness->units[0] ? likeness->units : NULL;
    contents->range = likeness->range[0] < likeness->range[1] ? likeness->range : NULL;
    return contents->arrays[0].dataset && plan_add_step(&call->plan, write_file, call, error);
}

const Op JOIN_OP = {
    .name = "join",
    .summary = "Show arrays in several HDF5 files as one, without copying them.",
    .gives =
        "A file whose virtual dataset has the parts one after the other. It needs their files.",
    .params = {{PARAMS}},
    .plan = plan_join,
    .made_up_ending = ".h5",
    .reads_raw = true,
};
