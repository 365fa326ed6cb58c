#include "lib/facility/setup.h"
#include "lib/format/remote.h"
#include "server/engine/description_json.h"
#include "server/engine/matrix_input.h"
#include "server/ops/tomography/scan_params.h"

#include <math.h>
#include <string.h>
#include <time.h>

#define MOST_LISTED 200

static void list_dataset(void *list, const CatalogEntry *entry) {
    if ((!entry->is_known || shape_count(&entry->shape) > 1) &&
        cJSON_GetArraySize(list) < MOST_LISTED) {
        cJSON *item = json_append_object(list);
        json_set_text(item, "name", entry->name);
        json_set(item, "shape", !entry->is_known ? cJSON_CreateNull() : json_shape(&entry->shape));
        json_set_text(item, "dtype", !entry->is_known ? NULL : dtype_name(entry->dtype));
    }
}

static bool list_datasets(Call *call, Error *error) {
    Reader *reader = reader_open(call->plan.parser,
                                 json_text(json_get(call->params, "input"), "file"), NULL, error);
    const bool ok = reader && catalog_list(reader, LIST_ARRAYS, list_dataset,
                                           cJSON_AddArrayToObject(call->result, "datasets"), error);
    reader_close(reader);
    return ok;
}

static void describe_angles(Call *call, const Angles *given) {
    double least = INFINITY;
    double most = -INFINITY;
    for (int64_t i = 0; i < given->count; i++) {
        least = fmin(least, given->radians[i]);
        most = fmax(most, given->radians[i]);
    }
    cJSON *angles = cJSON_CreateObject();
    json_set_integer(angles, "count", given->count);
    json_set_number(angles, "min", round(least * 180 / M_PI * 1e4) / 1e4);
    json_set_number(angles, "max", round(most * 180 / M_PI * 1e4) / 1e4);
    json_set_text(angles, "unit", "deg");
    json_set(call->result, "angles", angles);
}

static void count_frames(Call *call, const char *name, const Source *frames) {
    json_set_integer(call->result, name, frames->field ? source_shape(frames).dims[0] : 0);
}

static void describe_setup(Call *call, const Projections *scan) {
    const ScanSetup setup = scan_setup_read(&scan->file);
    json_set_number(call->result, "pixel_size_um", setup.pixel_size_um);
    json_set_number(call->result, "energy_kev", setup.energy_kev);
    json_set_number(call->result, "distance_mm", setup.distance_mm);
    json_set(call->result, "cone",
             is_cone(setup.cone) ? cone_to_json(setup.cone) : cJSON_CreateNull());
    json_set_number(call->result, "center_row", setup.center_row);
}

// A reconstruction puts the beam that tomod's own output remembers before the one in a header.
static void describe_remembered_beam(Call *call, const Source *input) {
    const BeamFacts beam = source_describe(input).scan.beam;
    if (is_cone(beam.cone)) {
        json_set(call->result, "cone", cone_to_json(beam.cone));
    }
    if (beam.has_center_row) {
        json_set_number(call->result, "center_row", beam.center_row);
    }
    if (beam.laminography_deg != 0) {
        json_set_number(call->result, "laminography_deg", beam.laminography_deg);
    }
}

// What would stop a reconstruction is only a warning here, where users come to learn why.
static void describe_scan(Call *call, const Source *frames, int64_t angle_period) {
    const ScanSpec spec = {*frames, .angle_period = angle_period,
                           .angles = {.unit = UNIT_UNKNOWN, .range.stop = NAN}};
    Projections scan;
    Error error;
    if (!projections_open(&call->plan, &spec, &scan, &error)) {
        CALL_WARN(call, "%s", error.message);
    } else if (scan.angles.source == FROM_FILE) {
        describe_angles(call, &scan.angles);
    }
    if (scan.parts.name) {
        json_set_text(call->result, "layout", scan.parts.name);
        count_frames(call, "projections", &scan.frames);
        describe_setup(call, &scan);
    }
    FieldFrames fields;
    if (scan.frames.selection.ndim == 3 &&
        field_frames_open(&call->plan, &spec, &scan, &fields, &error)) {
        count_frames(call, "flats", &fields.flats);
        count_frames(call, "darks", &fields.darks);
    } else {
        CALL_WARN(call, "%s", error.message);
    }
}

static bool describe_matrix(Call *call, Error *error) {
    const bool in_file = json_get(json_get(call->params, "input"), "file") != NULL;
    json_set_text(call->result, "format", in_file ? "hdf5" : "array");
    json_set_text(call->result, "layout", "csr");
    if (in_file) {
        return list_datasets(call, error);
    }
    const ArrayInfo info =
        store_describe(call->engine.store, input_bound_array(call, "input", error));
    matrix_report(call, (CsrShape){info.shape.dims[0], info.shape.dims[1], info.nnz});
    return true;
}

// A file that cannot be read as it is may be growing.
static bool open_input(Call *call, Source *input, Error *error) {
    const char *path = json_text(json_get(call->params, "input"), "file");
    Error again;
    if (input_open(call, "input", input, error)) {
        return true;
    }
    if (!path || (error->code != ERROR_UNREADABLE_FILE && error->code != ERROR_NO_SUCH_FILE) ||
        !readers_allow_growth(call->plan.parser, path, 0, &again) ||
        !input_open(call, "input", input, &again) || !reader_info(input->file)->is_growing) {
        return false;
    }
    const int64_t planned = reader_info(input->file)->planned;
    CALL_WARN(call, "Only the frames that are whole by now are counted. %s", error->message);
    cJSON_AddTrueToObject(call->result, "growing");
    json_set_number(call->result, "planned", planned ? (double)planned : NAN);
    call->plan.cut.frames = input->whole.dims[0];
    return true;
}

static cJSON *parse_if_any(const char *text) {
    Error unused;
    return text ? json_parse(text, strlen(text), &unused) : NULL;
}

// A file that was joined from parts keeps the request of the whole, which is for the parts' op.
static void name_op_of_parts(cJSON *made, const Reader *file) {
    cJSON *notes = parse_if_any(reader_notes(file));
    JSON_EACH(job, json_get(notes, "history")) {
        if (json_text(job, "op") && !json_is_text(job, "op", "join")) {
            json_set_text(made, "op", json_text(job, "op"));
        }
    }
    cJSON_Delete(notes);
}

static void describe_making(Call *call, const Reader *file) {
    cJSON *made = parse_if_any(reader_provenance(file));
    const cJSON *request = json_get(made, "request");
    if (!json_text(made, "op") || !cJSON_IsObject(request)) {
        cJSON_Delete(made);
        return;
    }
    if (json_is_text(made, "op", "join") && !json_get(request, "parts")) {
        name_op_of_parts(made, file);
    }
    cJSON_DeleteItemFromObjectCaseSensitive(made, "shape");
    json_set(call->result, "made", made);
}

// The text has a fixed width, so that later times also sort later.
static void describe_last_change(Call *call, const Stamps *files) {
    ShortText latest = {""};
    for (int i = 0; i < files->count; i++) {
        const struct timespec *time = &files->items[i].status.st_mtim;
        struct tm parts;
        ShortText text = {""};
        if (gmtime_r(&time->tv_sec, &parts) &&
            strftime(text.text, sizeof text.text, "%Y-%m-%dT%H:%M:%S", &parts)) {
            text_append(text.text, sizeof text.text, ".%03ldZ", time->tv_nsec / 1000000);
            latest = strcmp(text.text, latest.text) > 0 ? text : latest;
        }
    }
    json_set_text(call->result, "modified", latest.text);
}

static bool is_whole_series(const Source *input) {
    const Shape shape = source_shape(input);
    return shape.ndim == 4 && shape_equal(&shape, &input->whole) &&
           input->dtype != DTYPE_COMPLEX64 && reader_info(input->file)->has_datasets;
}

// All is known once the input is open, so the plan has no passes.
static bool inspect(Call *call, Error *error) {
    Source input;
    if (!open_input(call, &input, error)) {
        if (source_is_matrix(call, "input")) {
            return describe_matrix(call, error);
        }
        if (error->code == ERROR_AMBIGUOUS_SCAN) { // a folder with several series
            CALL_WARN(call, "%s", error->message);
            json_set_text(call->result, "format", "tiff");
            return true;
        }
        if (error->code != ERROR_AMBIGUOUS_DATASET) {
            return false;
        }
        CALL_WARN(call, "%s", error->message);
        json_set_text(call->result, "format", "hdf5");
        return list_datasets(call, error);
    }
    const Shape shape = source_shape(&input);
    json_set_text(call->result, "format", input.file ? reader_info(input.file)->format : "array");
    json_set_text(call->result, "layout", "plain");
    json_set(call->result, "shape", json_shape(&shape));
    json_set_text(call->result, "dtype", dtype_name(input.dtype));
    if (input.file) {
        describe_last_change(call, reader_files(input.file));
        describe_making(call, input.file);
    }
    if (!input.file ||
        !(reader_info(input.file)->has_datasets || reader_info(input.file)->is_series)) {
        describe_remembered_beam(call, &input);
        return true;
    }
    if (reader_info(input.file)->has_datasets) {
        json_set_text(call->result, "dataset", reader_info(input.file)->dataset);
    }
    if ((shape.ndim == 2 || shape.ndim == 3) && input.dtype != DTYPE_COMPLEX64) {
        json_set_integer(call->result, "projections", shape.dims[0]);
        json_set(call->result, "angles", cJSON_CreateNull());
        describe_scan(call, &input, 0);
        describe_remembered_beam(call, &input);
    } else if (is_whole_series(&input)) {
        if (!source_merge_leading_axes(&input, error)) {
            return false;
        }
        json_set(call->result, "angles", cJSON_CreateNull());
        describe_scan(call, &input, shape.dims[1]);
    }
    return !reader_info(input.file)->has_datasets || list_datasets(call, error);
}

const Op INSPECT_OP = {
    .name = "inspect",
    .summary = "Say what a file or an array holds, without reading its frames.",
    .gives =
        "format, layout, shape and dtype; for a scan the counts of projections, "
        "flats and darks, the range of the angles, and pixel_size_um, energy_kev, distance_mm, "
        "cone and center_row or null; the cone, center_row and laminography_deg that an output of "
        "tomod remembers; for a file with datasets, the chosen one and a list of all; for any "
        "file, when it was last modified; for an HDF5, TIFF or Zarr output of tomod, made: the op, "
        "request, result and warnings of its job; "
        "growing and the planned frames for a file that is being written.",
    .params = {{INPUT_PARAM}},
    .plan = inspect,
    .only_describes = true,
};
