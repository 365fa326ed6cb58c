#include "server/engine/output.h"

#include "lib/base/system.h"
#include "lib/base/turn.h"
#include "lib/format/formats.h"
#include "server/engine/descriptions.h"
#include "server/params/places.h"

#include <stdlib.h>
#include <string.h>

static cJSON *make_up_sink(const Op *op, const Param *param, const char *id) {
    ShortText name = {""};
    text_append(name.text, sizeof name.text, "%s_%s%s",
                strcmp(param->name, "output") == 0 ? op->name : param->name, id,
                op->made_up_ending ? op->made_up_ending : "");
    if (!op->made_up_ending) {
        return cJSON_CreateString(name.text);
    }
    cJSON *sink = cJSON_CreateObject();
    json_set_text(sink, "file", name.text);
    return sink;
}

bool outputs_declare(Call *call, cJSON *params, const char *id, Error *error) {
    const Param *param = NULL;
    const bool is_dry = param_flag(params, "dry_run", false);
    for (int i = 0; !is_dry && (param = params_at(&call->op->params, i)); i++) {
        if (param->type != &SINK_TYPE || (param->needs && !json_get(params, param->needs))) {
            continue;
        }
        if (!json_get(params, param->name)) {
            json_set(params, param->name, make_up_sink(call->op, param, id));
        }
        Output *output = &call->outputs[call->output_count++];
        output->field = param->name;
        const char *name = json_text(params, param->name);
        for (const Output *other = call->outputs; other < output; other++) {
            if (cJSON_Compare(json_get(params, other->field), json_get(params, param->name),
                              true) ||
                cJSON_Compare(json_get(json_get(params, other->field), "file"),
                              json_get(json_get(params, param->name), "file"), true)) {
                return FAIL_AT(
                    error, ERROR_INVALID_VALUE, param->name,
                    "\"%s\" and \"%s\" would replace each other. Give each its own name or file.",
                    other->field, param->name);
            }
        }
        if (name && !(output->promise = promise_make(call->engine.store, name, id, error))) {
            return false;
        }
    }
    return true;
}

// All the slices of a folder are replaced, and all that is in a store.
static bool would_replace(const OutputPlace *place, const Stamps *stamps) {
    const Destination *destination = &place->destination;
    const Path inside = path_join(destination->path.text, "");
    for (int i = 0; (destination->is_folder || destination->is_tree) && i < stamps->count; i++) {
        const char *path = stamps->items[i].path;
        if (text_starts_with(path, inside.text) &&
            (destination->is_tree || !strchr(path + strlen(inside.text), '/'))) {
            return true;
        }
    }
    return stamps_include(stamps, destination->path.text);
}

static bool find_place(const Call *call, const Output *output, OutputPlace *place, Error *error) {
    const DataRoots *roots = call->engine.roots;
    const cJSON *sink = json_get(call->params, output->field);
    *place = (OutputPlace){
        {.overwrite = param_flag(sink, "overwrite", false), .durable = call->engine.sync_outputs},
        .dataset = json_text(sink, "dataset"),
        .parser = call->plan.parser,
        .memory = call->engine.host};
    Path *path = &place->destination.path;
    if (!(place->format = format_to_write(json_text(sink, "file"), error)) ||
        !path_resolve(roots, json_text(sink, "file"), path, error)) {
        return false;
    }
    path_drop_final_slashes(path);
    place->destination.is_folder = format_traits(place->format).is_folder;
    place->destination.is_tree = format_traits(place->format).is_tree;
    JSON_EACH(identity, call->own_files) {
        place->destination.overwrite |=
            identity->valuestring[0] &&
            strcmp(identity->valuestring, destination_identity(&place->destination).text) == 0;
    }
    for (int i = 0; i < call->plan.file_count; i++) {
        if (would_replace(place, reader_files(call->plan.files[i]))) {
            return FAIL(error, ERROR_WOULD_OVERWRITE,
                        "%s is an input of this job, and its output would replace all of it. "
                        "Choose another name.",
                        path->text);
        }
    }
    return writer_check(place, error);
}

bool outputs_check(const Call *call, Error *error) {
    for (int i = 0; i < call->output_count; i++) {
        const Output *output = &call->outputs[i];
        OutputPlace place;
        if (!output->promise && !find_place(call, output, &place, error)) {
            return BLAME(error, output->field);
        }
    }
    return true;
}

static Output *output_of(Call *call, const char *field) {
    Output *output = call->outputs;
    while (strcmp(output->field, field) != 0) {
        output++;
    }
    return output;
}

static Output *begin_output(Call *call, const char *field) {
    Output *output = output_of(call, field);
    json_set(call->result, field, cJSON_Duplicate(json_get(call->params, field), true));
    return output;
}

// An op may have reported another shape, which then stays.
static void report_shape(Call *call, DType dtype, const Shape *shape) {
    if (!json_get(call->result, "shape")) {
        json_set(call->result, "shape", json_shape(shape));
        json_set_text(call->result, "dtype", dtype_name(dtype));
    }
}

bool output_take_place(Call *call, const Product *product, OutputPlace *place, Error *error) {
    Output *output = begin_output(call, product->field);
    output->is_in_place = true;
    report_shape(call, product->dtype, &product->shape);
    return (output_check_size(call, product, error) && find_place(call, output, place, error)) ||
           BLAME(error, product->field);
}

bool output_adopt(Call *call, const char *field, Array *array) {
    Output *output = begin_output(call, field);
    if (output->promise) {
        output->array = store_retain(call->engine.store, array);
        store_pin(call->engine.store, array);
    }
    return output->promise != NULL;
}

DatasetName output_dataset(const Call *call, const char *field) {
    const char *dataset = json_text(json_get(call->params, field), "dataset");
    return dataset_under("", dataset ? dataset + (dataset[0] == '/') : "entry/data/data");
}

static Provenance provenance_of(const Call *call) {
    cJSON *warnings = json_warnings(&call->plan.warnings);
    const Provenance provenance = {call->op->name, json_print(call->used), json_print(call->result),
                                   json_print(warnings), json_print(call->request)};
    cJSON_Delete(warnings);
    return provenance;
}

static void provenance_free(const Provenance *provenance) {
    free((char *)provenance->parameters);
    free((char *)provenance->result);
    free((char *)provenance->warnings);
    free((char *)provenance->request);
}

static bool create_file(Call *call, Output *output, OutputContents contents, Error *error) {
    const double start = system_seconds();
    contents.provenance = provenance_of(call);
    const cJSON *sink = json_get(call->params, output->field);
    contents.compression = sink_compression(sink);
    contents.zarr_format = json_is_text(sink, "zarr_version", "0.4") ? 2 : 3;
    OutputPlace place;
    bool ok = find_place(call, output, &place, error) &&
              (output->file = writer_open(&place, &contents, error));
    provenance_free(&contents.provenance);
    call->tally.write_s += system_seconds() - start;
    return ok || BLAME(error, output->field);
}

static bool create_described_file(Call *call, Output *output, OutputContents contents,
                                  const Description *description, Error *error) {
    const Format *format =
        format_to_write(json_text(json_get(call->params, output->field), "file"), error);
    const Series known = description->scan.angles;
    double *angles = format ? plan_allocate(&call->plan, known.count, sizeof *angles, error) : NULL;
    if (!angles) {
        return BLAME(error, output->field);
    }
    for (int64_t i = 0; i < known.count; i++) {
        angles[i] = series_at(known, i);
    }
    const DatasetName beside = dataset_beside(contents.arrays[0].dataset, "rotation_angle");
    char *notes = output_notes(call, description, !format_traits(format).has_datasets);
    contents.angles_dataset = known.count > 0 && series_is_finite(known) ? beside.text : NULL;
    contents.angles = angles;
    contents.angle_count = known.count;
    contents.units = description->units;
    contents.notes = notes;
    contents.needs_notes = notes && description->scan.lost & ~(unsigned)LOST_CENTER;
    memcpy(contents.spacing_um, description->spacing_um, sizeof contents.spacing_um);
    const bool ok = create_file(call, output, contents, error);
    free(notes);
    return ok;
}

// The op has laid out the file. If its first array is a scan, that gets the description. Otherwise
// the op's own notes stay.
static bool create_laid_out_file(Call *call, Output *output, const Product *product, Error *error) {
    OutputContents contents = *product->contents;
    char *notes =
        product->description.scan.is_known ? output_notes(call, &product->description, true) : NULL;
    contents.notes = notes ? notes : contents.notes;
    const bool ok = create_file(call, output, contents, error);
    free(notes);
    return ok;
}

bool output_check_size(const Call *call, const Product *product, Error *error) {
    const int chosen = param_choice(json_get(call->params, product->field), "dtype", SINK_DTYPES);
    const OutputArray *first = product->contents ? product->contents->arrays : NULL;
    return first ? limits_check_array(call->engine.limits, first->dtype, &first->shape, error)
                 : limits_check_array(call->engine.limits,
                                      chosen < 0 ? product->dtype : SINK_DTYPE_VALUES[chosen],
                                      &product->shape, error);
}

bool output_expect_hdf5(const Call *call, const char *field, Error *error) {
    const cJSON *sink = json_get(call->params, field);
    if (!json_get(sink, "file") ||
        !format_traits(format_to_write(json_text(sink, "file"), error)).has_datasets) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, field,
                       "%s writes only HDF5 files. Give \"%s\" as {\"file\": \"name.h5\"}.",
                       call->op->name, field);
    }
    return (!json_get(sink, "dtype") && !sink_compression(sink)) ||
           FAIL_AT(error, ERROR_INVALID_VALUE, field,
                   "%s writes its arrays as they are. Leave \"dtype\" and \"compression\" out.",
                   call->op->name);
}

static Sink sink_of(const Output *output, const Product *product) {
    const Tensor tensor = output->array ? array_tensor(output->array) : (Tensor){0};
    return (Sink){tensor.buffer, tensor.host, output->file, product->index,
                  .field = product->field};
}

bool output_open(Call *call, const Product *product, Headroom headroom, Sink *sink, Error *error) {
    Output *output = output_of(call, product->field);
    if (!product->contents && (output->array || output->file)) { // An earlier part has opened it.
        *sink = sink_of(output, product);
        return true;
    }
    if (call->op->report) {
        call->op->report(call);
    }
    begin_output(call, product->field);
    const DatasetName name = output_dataset(call, product->field);
    const Description description = output_description(call, product);
    const OutputContents contents =
        product->contents
            ? *product->contents
            : (OutputContents){.array_count = 1,
                               .arrays = {{name.text, product->dtype, product->shape}},
                               .range = product->range};
    report_shape(call, contents.arrays[0].dtype, &contents.arrays[0].shape);
    if (!output_check_size(call, product, error)) {
        return false;
    }
    if (!output->promise) {
        const bool ok = output->file ||
                        (product->contents
                             ? create_laid_out_file(call, output, product, error)
                             : create_described_file(call, output, contents, &description, error));
        *sink = sink_of(output, product);
        return ok;
    }
    if (turn_seniors() == SENIORS_LONG) { // They have planned on the device's memory.
        headroom.wanted = headroom.needed = call->plan.device->budget.limit;
    }
    while (!(output->array = store_create(call->engine.store, product->dtype, &product->shape,
                                          headroom, error)) &&
           turn_make_room(error)) {
    }
    if (output->array) {
        array_set_notes(output->array, output_notes(call, &description, true));
    }
    *sink = sink_of(output, product);
    return output->array != NULL;
}

bool outputs_finish(Call *call, cJSON *identities, Error *error) {
    const double start = system_seconds();
    for (Output *output = call->outputs; output < call->outputs + call->output_count; output++) {
        if (output->promise || output->is_in_place) {
            continue;
        }
        const Provenance provenance = provenance_of(call);
        const bool ok = writer_finish(output->file, &provenance, error);
        provenance_free(&provenance);
        if (!ok) {
            return BLAME(error, output->field);
        }
        cJSON_AddItemToArray(identities, cJSON_CreateString(writer_identity(output->file).text));
    }
    call->tally.write_s += system_seconds() - start;
    return true;
}

bool outputs_commit(Call *call, Error *error) {
    const double start = system_seconds();
    for (int i = 0; i < call->output_count; i++) { // files first, since they can fail
        Output *output = &call->outputs[i];
        if (!output->promise && !output->is_in_place && !writer_commit(output->file, error)) {
            return BLAME(error, output->field);
        }
    }
    for (int i = 0; i < call->output_count; i++) {
        if (call->outputs[i].promise) {
            promise_keep(call->engine.store, call->outputs[i].promise, call->outputs[i].array);
        }
    }
    call->tally.write_s += system_seconds() - start;
    return true;
}

void outputs_close(Call *call) {
    for (Output *output = call->outputs; output < call->outputs + call->output_count; output++) {
        if (output->array) {
            store_unpin(call->engine.store, output->array);
            store_release(call->engine.store, output->array);
        }
        output->array = NULL;
        writer_close(output->file);
        output->file = NULL;
    }
}

void outputs_release(Call *call) {
    for (int i = 0; i < call->output_count; i++) {
        if (call->outputs[i].promise) {
            promise_end(call->engine.store, call->outputs[i].promise);
        }
    }
}
