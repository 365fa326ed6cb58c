#include "server/engine/descriptions.h"

#include "lib/scan/describe.h"
#include "server/engine/description_json.h"

#include <string.h>

#define LONGEST_HISTORY 32      // jobs
#define LARGEST_REMEMBERED 4096 // bytes in memory, of a parameter in the history

typedef struct Heritage {
    cJSON *history;
    Description scan; // of the first input that is a file's scan, or is made of one
} Heritage;

static void release_heritage(void *state) {
    cJSON_Delete(((Heritage *)state)->history);
}

// The first job stays, because it names the scan.
static void append_job(cJSON *history, cJSON *job) {
    cJSON_AddItemToArray(history, job);
    if (cJSON_GetArraySize(history) > LONGEST_HISTORY) {
        cJSON_DeleteItemFromArray(history, 1);
    }
}

static void inherit_history(cJSON *history, const cJSON *jobs) {
    JSON_EACH(job, jobs) {
        const char *id = json_text(job, "id");
        bool is_new = id && json_bytes(job) <= (int64_t)16 * LARGEST_REMEMBERED;
        JSON_EACH(known, history) {
            is_new = is_new && !json_is_text(known, "id", id);
        }
        if (is_new) {
            append_job(history, cJSON_Duplicate(job, true));
        }
    }
}

// Another program may have copied the notes to an array of another shape.
static cJSON *parse_notes(const char *notes, const Shape *shape) {
    Error unused;
    cJSON *json = notes ? json_parse(notes, strlen(notes), &unused) : NULL;
    cJSON *own = json_shape(shape);
    const bool fits = cJSON_Compare(json_get(json, "shape"), own, true);
    cJSON_Delete(own);
    if (!fits) {
        cJSON_Delete(json);
    }
    return fits ? json : NULL;
}

// An op that takes angles reads a file's scan for itself, and describes its own output.
static bool passes_scan_on(const Call *call, const Source *source) {
    const Param *param = NULL;
    for (int i = 0; (param = params_at(&call->op->params, i)); i++) {
        if (strcmp(param->name, "angles") == 0) {
            return false;
        }
    }
    return call->output_count > 0 &&
           (text_starts_with(source->field, "input") || strcmp(source->field, "parts") == 0);
}

// The notes are of the array as it is stored.
static Shape noted_shape(const Source *source) {
    Shape shape = source->whole;
    if (source->file && reader_info(source->file)->is_transposed) {
        shape.dims[shape.ndim - 2] = source->whole.dims[shape.ndim - 1];
        shape.dims[shape.ndim - 1] = source->whole.dims[shape.ndim - 2];
    }
    return shape;
}

// A centre that was a column is none any more. A sinogram's views have become its columns.
static void transpose_description(const Shape *shape, Description *whole) {
    const double row_spacing = whole->spacing_um[1];
    whole->shape = *shape;
    whole->spacing_um[1] = whole->spacing_um[2];
    whole->spacing_um[2] = row_spacing;
    description_forget_center(whole);
    whole->scan.beam.has_center_row = false;
    whole->scan.beam.tilt_deg = 0;
    if (shape->ndim == 2) {
        description_forget_geometry(whole);
    }
}

static bool describe_whole(Call *call, const Source *source, const cJSON *notes, Description *whole,
                           Error *error) {
    const ReaderInfo *info = source->file ? reader_info(source->file) : NULL;
    *whole = (Description){.shape = noted_shape(source)};
    if (info) {
        whole->units = info->units[0] ? info->units : NULL;
        whole->spacing_um[0] = whole->spacing_um[1] = whole->spacing_um[2] = info->voxel_um;
    }
    if (!description_from_json(&call->plan, notes, whole, error)) {
        return false;
    }
    if (info && info->is_transposed) {
        transpose_description(&source->whole, whole);
    }
    if (info && reader_gives_packed(source->file)) {
        description_forget_values(whole);
    }
    return !info || !passes_scan_on(call, source) ||
           describe_stored_scan(&call->plan, source->file, whole, error);
}

bool source_recall(Call *call, Source *source, Error *error) {
    if (!call->heritage) {
        call->heritage =
            plan_allocate_state(&call->plan, sizeof(Heritage), release_heritage, error);
        if (!call->heritage) {
            return false;
        }
        call->heritage->history = cJSON_CreateArray();
    }
    Description *whole = plan_allocate(&call->plan, 1, sizeof *whole, error);
    const Shape noted = noted_shape(source);
    cJSON *notes =
        parse_notes(source->file ? reader_notes(source->file) : array_notes(source->array), &noted);
    const bool ok = whole && describe_whole(call, source, notes, whole, error);
    inherit_history(call->heritage->history, json_get(notes, "history"));
    cJSON_Delete(notes);
    if (!ok) {
        return false;
    }
    source->description = whole;
    const Description part = source_describe(source);
    if (part.scan.is_of_file && !call->heritage->scan.scan.is_known &&
        passes_scan_on(call, source)) {
        call->heritage->scan = part;
    }
    return true;
}

Description output_description(const Call *call, const Product *product) {
    Description description = product->description;
    if (!shape_equal(&description.shape, &product->shape)) {
        description.scan = (ScanFacts){0};
    }
    // An op such as a warp or a transform says nothing of views, but its output may be taken for
    // them, and must not pass for a scan over half a turn about the middle.
    if (!description.scan.is_known && call->heritage &&
        call->heritage->scan.shape.ndim == product->shape.ndim) {
        Description lost = call->heritage->scan;
        description_forget_values(&lost);
        description_forget_geometry(&lost);
        description.scan = lost.scan;
    }
    description.shape = product->shape;
    return description;
}

static cJSON *job_for_history(const Call *call) {
    cJSON *job = cJSON_CreateObject();
    json_set_text(job, "id", call->id.text);
    json_set_text(job, "op", call->op->name);
    cJSON *request = cJSON_AddObjectToObject(job, "request");
    JSON_EACH(value, call->request) {
        json_set(request, value->string,
                 json_bytes(value) <= LARGEST_REMEMBERED ? cJSON_Duplicate(value, true)
                                                         : cJSON_CreateString("..."));
    }
    return job;
}

char *output_notes(const Call *call, const Description *description, bool with_angles) {
    Description kept = *description;
    if (!with_angles) {
        kept.scan.lost |= series_is_finite(kept.scan.angles) ? 0 : LOST_ANGLES;
        kept.scan.angles = (Series){0};
    }
    cJSON *json = description_to_json(&kept);
    cJSON *history =
        call->heritage ? cJSON_Duplicate(call->heritage->history, true) : cJSON_CreateArray();
    append_job(history, job_for_history(call));
    json_set(json, "history", history);
    char *text = json_print(json);
    cJSON_Delete(json);
    return text;
}
