#include "clients/batch/like.h"

#include "clients/batch/places.h"
#include "clients/common/catalogue.h"
#include "clients/common/job.h"
#include "clients/common/terminal.h"
#include "lib/base/numbers.h"

#include <stdlib.h>
#include <string.h>

typedef enum {
    TAKEN,
    TAKEN_FROM_OWN_FILE, // It was read from the old scan's file, so each scan has its own.
    FOUND_ANEW,          // It was measured on the old scan, and the daemon measures it on each.
    UNDECIDED,           // Only the user knows whether it holds for other scans.
} Fate;

typedef struct {
    const cJSON *op, *old;
    const char *file; // as the user named the output
} Model;

cJSON *inspect_source(Connection *connection, const cJSON *source, Error *error) {
    cJSON *body = cJSON_CreateObject();
    json_set(body, "input", cJSON_Duplicate(source, true));
    cJSON *job = job_run(connection, "inspect", body, NULL, error);
    cJSON *result =
        job_succeeded(job, error) ? cJSON_DetachItemFromObjectCaseSensitive(job, "result") : NULL;
    cJSON_Delete(job);
    cJSON_Delete(body);
    return result;
}

static bool is_named(const cJSON *member, const char *name) {
    return strcmp(member->string, name) == 0;
}

static const cJSON *param_of(const Model *model, const cJSON *member) {
    return catalogue_find(json_get(model->op, "params"), member->string);
}

static bool is_measurement(const Model *model, const cJSON *value) {
    const bool is_filled_list = cJSON_IsArray(value) && value->child;
    // The ops that can search for the axis also skip views. To the others, an axis is a setting.
    return catalogue_find(json_get(model->op, "params"), "skip_views") &&
           ((is_named(value, "center") && !cJSON_IsString(value)) ||
            (is_named(value, "tilt_deg") && cJSON_IsNumber(value) && value->valuedouble != 0) ||
            (is_named(value, "skip_views") && is_filled_list));
}

// Even an input with the old path is taken for another scan, because names and links are reused.
static Fate fate_of(const Model *model, const cJSON *value) {
    const cJSON *schema = json_get(param_of(model, value), "schema");
    const cJSON *input = json_get(model->old, "input");
    if (is_measurement(model, value)) {
        return FOUND_ANEW;
    }
    if (schema_is_place(schema) && cJSON_IsArray(value)) { // angles or shifts, view by view
        return UNDECIDED;
    }
    if (places_are_one_file(value, input)) {
        return json_get(value, "select") ? UNDECIDED : TAKEN_FROM_OWN_FILE;
    }
    return holds_place(value, schema) ? UNDECIDED : TAKEN;
}

// Writes a value as JSON, but a word without its quotes, and only the start of a long one.
static ShortText brief(const cJSON *value) {
    char *text = cJSON_IsString(value) ? strdup(value->valuestring) : json_print(value);
    const ShortText start =
        short_text("%.150s%s", text ? text : "", text && strlen(text) > 150 ? "..." : "");
    free(text);
    return start;
}

static bool refuse_undecided(const Model *model, const char *flag, const cJSON *value,
                             Error *error) {
    return FAIL(error, ERROR_MISSING_PARAMETER,
                "%.300s was made with --%s %s, which may hold for its scan alone. Give --%s again "
                "to use it, or --%s null to go without it.",
                model->file, flag, brief(value).text, flag, flag);
}

static void note_taken(FILE *notice, const char *parent, const cJSON *value) {
    if (notice) {
        fprintf(notice, "\n  --%s%s%s %s", parent, parent[0] ? "." : "", value->string,
                brief(value).text);
    }
}

static bool has_member(const cJSON *object, const char *name) {
    return cJSON_GetObjectItemCaseSensitive(object, name) != NULL;
}

// How a file is read or stored is a setting. Which file it is, and whether it is replaced, is not.
static bool take_members(const Model *model, const cJSON *old, cJSON *place, FILE *notice,
                         Error *error) {
    static const char *const OF_THE_PLACE[] = {"file", "array", "overwrite"};
    const bool is_input = is_named(old, "input");
    JSON_EACH(member, cJSON_IsObject(old) && json_get(place, "file") ? old : NULL) {
        bool is_passed_over = cJSON_IsNull(member) || has_member(place, member->string) ||
                              (!is_input && is_named(member, "dataset"));
        for (size_t i = 0; i < COUNT_OF(OF_THE_PLACE); i++) {
            is_passed_over = is_passed_over || is_named(member, OF_THE_PLACE[i]);
        }
        if (is_passed_over) {
            continue;
        }
        if (is_named(member, "select")) {
            return refuse_undecided(model, "select", member, error);
        }
        json_set(place, member->string, cJSON_Duplicate(member, true));
        note_taken(notice, old->string, member);
    }
    return true;
}

static bool take_parameter(const Model *model, const cJSON *old, cJSON *request, FILE *notice,
                           Error *error) {
    cJSON *given = cJSON_GetObjectItemCaseSensitive(request, old->string);
    const cJSON *schema = json_get(param_of(model, old), "schema");
    const char *own_file = json_text(json_get(request, "input"), "file");
    if (is_named(old, "input") || json_is_text(param_of(model, old), "type", "sink")) {
        return take_members(model, old, given, notice, error);
    }
    const Fate fate = fate_of(model, old);
    if (given) {
        // A flag such as --paganin.delta_beta replaces one member, and leaves the others.
        const bool merges = cJSON_IsObject(given) && cJSON_IsObject(old) &&
                            !holds_place(given, schema) && !holds_place(old, schema);
        JSON_EACH(member, merges ? old : NULL) {
            if (!cJSON_IsNull(member) && !has_member(given, member->string)) {
                json_set(given, member->string, cJSON_Duplicate(member, true));
                note_taken(notice, old->string, member);
            }
        }
        return true;
    }
    if (fate == UNDECIDED || (fate == TAKEN_FROM_OWN_FILE && !own_file)) {
        return refuse_undecided(model, old->string, old, error);
    }
    if (fate == FOUND_ANEW) {
        if (notice) {
            report_warning("--%s %s of %s is not taken over, because it was for one scan. Each "
                           "scan gets its own. To use it for all, give it again.",
                           old->string, brief(old).text, model->file);
        }
        return true;
    }
    cJSON *taken = cJSON_Duplicate(old, true);
    json_set(request, old->string, taken);
    if (fate == TAKEN_FROM_OWN_FILE) {
        json_set_text(taken, "file", "each scan's own");
        note_taken(notice, "", taken);
        json_set_text(taken, "file", own_file);
    } else {
        note_taken(notice, "", taken);
    }
    return true;
}

// All requests get the same settings, so only the first one has a `notice` to write them to.
static bool take_request(const Model *model, cJSON *request, FILE *notice, Error *error) {
    JSON_EACH(old, model->old) {
        if (!cJSON_IsNull(old) && !is_named(old, "dry_run") && !is_named(old, "follow") &&
            !take_parameter(model, old, request, notice, error)) {
            return false;
        }
    }
    return true;
}

static bool take_all(const Model *model, cJSON *requests, bool is_quiet, Error *error) {
    char *text = NULL;
    size_t length = 0;
    FILE *notice = open_memstream(&text, &length);
    if (!notice) {
        return FAIL(error, ERROR_OUT_OF_MEMORY, "There is no memory for a message.");
    }
    bool ok = true;
    for (cJSON *request = requests->child; ok && request; request = request->next) {
        ok = take_request(model, request, request == requests->child ? notice : NULL, error);
    }
    fclose(notice);
    if (ok && !is_quiet) {
        fputs("tomo: taken over from ", stderr);
        put_text(stderr, model->file);
        fputc(':', stderr);
        put_text(stderr, length ? text : " nothing");
        fputc('\n', stderr);
    }
    free(text);
    return ok;
}

static bool check_made(const cJSON *made, const char *file, const char *op, Error *error) {
    if (!made) {
        return FAIL(
            error, ERROR_INVALID_VALUE,
            "%.300s keeps no request, so --like cannot use it. Only HDF5, Zarr, a TIFF "
            "or a folder of TIFFs that tomod wrote keeps one. A .npy or MRC file never does.",
            file);
    }
    return json_is_text(made, "op", op) ||
           FAIL(error, ERROR_INVALID_VALUE,
                "%.300s was made by %.100s, and its settings may mean other things to %s. Give "
                "--like an output of %s.",
                file, json_text(made, "op"), op, op);
}

bool like_apply(Connection *connection, const Options *options, const cJSON *op, cJSON *requests,
                Error *error) {
    Path path;
    if (!path_from_here(options->like, &path, error)) {
        return false;
    }
    cJSON *source = cJSON_CreateObject();
    json_set_text(source, "file", path.text);
    cJSON *found = inspect_source(connection, source, error);
    cJSON_Delete(source);
    if (!found) {
        strcpy(error->field, "--like");
        return false;
    }
    const cJSON *made = json_get(found, "made");
    const Model model = {op, json_get(made, "request"), options->like};
    const bool ok = check_made(made, options->like, json_text(op, "name"), error) &&
                    take_all(&model, requests, options->quiet, error);
    cJSON_Delete(found);
    return ok;
}
