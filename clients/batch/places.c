#include "clients/batch/places.h"

#include "clients/common/catalogue.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

const char *place_text(const cJSON *place) {
    return cJSON_IsString(place)      ? place->valuestring
           : json_text(place, "file") ? json_text(place, "file")
                                      : json_text(place, "array");
}

bool holds_place(const cJSON *value, const cJSON *schema) {
    if (schema_is_place(schema)) {
        return place_text(value) && !schema_has_word(schema, cJSON_GetStringValue(value));
    }
    JSON_EACH(child, value) {
        if (holds_place(child, child->string ? schema_member(schema, child->string)
                                             : schema_items(schema))) {
            return true;
        }
    }
    return false;
}

bool path_from_here(const char *given, Path *path, Error *error) {
    Path here = {"/"};
    if (given[0] != '/' && !getcwd(here.text, sizeof here.text)) {
        return FAIL_ERRNO(error, errno, "Cannot tell the working directory");
    }
    *path = path_join(here.text, given + (given[0] == '/'));
    return true;
}

Path path_canonical(const char *path) {
    Path real;
    Error unused;
    // A relative path starts at the daemon's first data root, which a client cannot follow.
    if (path[0] != '/' || !path_resolve(&(DataRoots){1, {"/"}}, path, &real, &unused)) {
        real = (Path){""};
        text_append(real.text, sizeof real.text, "%s", path);
    }
    path_drop_final_slashes(&real);
    return real;
}

bool places_are_one_file(const cJSON *a, const cJSON *b) {
    return json_text(a, "file") && json_text(b, "file") &&
           strcmp(path_canonical(json_text(a, "file")).text,
                  path_canonical(json_text(b, "file")).text) == 0;
}

static Path copy_of(const char *text) {
    Path copy = {""};
    text_append(copy.text, sizeof copy.text, "%s", text ? text : "");
    return copy;
}

// A link keeps the name that the user knows it by, but "." and ".." are no names.
static Path named_path(const char *file) {
    Path path = copy_of(file);
    path_drop_final_slashes(&path);
    const char *name = path_name(path.text);
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ? path_canonical(path.text) : path;
}

static Path folder_name(const cJSON *input) {
    const char *file = json_text(input, "file");
    return copy_of(file ? path_name(named_path(path_folder(named_path(file).text).text).text) : "");
}

Path scan_name(const cJSON *input) {
    const char *file = json_text(input, "file");
    if (!file) {
        return copy_of(place_text(input));
    }
    const Path path = named_path(file);
    Path name = copy_of(path_name(path.text));
    if (strpbrk(name.text, WILDCARDS) && access(path.text, F_OK) != 0) {
        size_t length = strcspn(name.text, WILDCARDS);
        while (length > 0 && strchr("_-. ", name.text[length - 1])) {
            length--;
        }
        name.text[length] = '\0';
        return length > 0 ? name : folder_name(input);
    }
    char *ending = strrchr(name.text, '.');
    if (ending && ending != name.text && !text_ends_with(file, "/") && !path_is_series(&path)) {
        *ending = '\0';
    }
    return name;
}

static bool fill_in_text(cJSON *text, const cJSON *input) {
    // The working directory was put before the user's words, and its braces are its own.
    Path here;
    const bool is_below =
        getcwd(here.text, sizeof here.text) && text_starts_with(text->valuestring, here.text);
    const char *const start = text->valuestring + (is_below ? strlen(here.text) : 0);
    char filled[2 * PATH_MAX] = ""; // The daemon refuses a path that does not fit in half of it.
    text_append(filled, sizeof filled, "%s", is_below ? here.text : "");
    bool has_any = false;
    for (const char *at = start; *at; at++) {
        const bool is_name = text_starts_with(at, "{name}");
        if (is_name || text_starts_with(at, "{folder}")) {
            text_append(filled, sizeof filled, "%s",
                        (is_name ? scan_name : folder_name)(input).text);
            at += strcspn(at, "}");
            has_any = true;
        } else {
            text_append(filled, sizeof filled, "%c", *at);
        }
    }
    return has_any && cJSON_SetValuestring(text, filled);
}

bool places_fill_in(const cJSON *op, cJSON *request) {
    const cJSON *input = json_get(request, "input");
    bool has_any = false;
    for (cJSON *value = input ? request->child : NULL; value; value = value->next) {
        const cJSON *param = catalogue_find(json_get(op, "params"), value->string);
        cJSON *text =
            json_get(value, "file") ? cJSON_GetObjectItemCaseSensitive(value, "file") : value;
        if (value != input && schema_is_place(json_get(param, "schema")) && cJSON_IsString(text)) {
            has_any = fill_in_text(text, input) || has_any;
        }
    }
    return has_any;
}

// Files are absolute, so their keys differ from those of arrays.
static Path key_of(const cJSON *place) {
    return json_text(place, "file") ? path_canonical(place_text(place))
                                    : copy_of(place_text(place));
}

static bool is_sink(const cJSON *op, const cJSON *value) {
    return json_is_text(catalogue_find(json_get(op, "params"), value->string), "type", "sink");
}

// Notes in `makers` which input each output is made of.
static bool claim_outputs(const cJSON *op, const cJSON *request, cJSON *makers, Error *error) {
    const char *input = place_text(json_get(request, "input"));
    JSON_EACH(value, request) {
        if (!is_sink(op, value) || !place_text(value)) {
            continue;
        }
        const Path key = key_of(value);
        if (json_get(makers, key.text)) {
            return FAIL(error, ERROR_MALFORMED_VALUE,
                        "Both %.250s and %.250s would be written to %.250s. Tell them apart in the "
                        "output with {name}, or with {folder} for the folder that each lies in.",
                        json_text(makers, key.text), input, place_text(value));
        }
        json_set_text(makers, key.text, input ? input : "");
    }
    return true;
}

static bool check_sources(const cJSON *op, const cJSON *request, const cJSON *makers,
                          Error *error) {
    JSON_EACH(value, request) {
        const cJSON *param = catalogue_find(json_get(op, "params"), value->string);
        if (!is_sink(op, value) && schema_is_place(json_get(param, "schema")) &&
            place_text(value) && json_get(makers, key_of(value).text)) {
            return FAIL(error, ERROR_MALFORMED_VALUE,
                        "%.300s is both an input and the output for %.300s. Write the outputs to "
                        "a folder of their own.",
                        place_text(value), json_text(makers, key_of(value).text));
        }
    }
    return true;
}

bool places_check_apart(const cJSON *op, const cJSON *requests, Error *error) {
    cJSON *makers = cJSON_CreateObject();
    bool ok = true;
    JSON_EACH(request, requests) {
        ok = ok && claim_outputs(op, request, makers, error);
    }
    JSON_EACH(request, requests) {
        ok = ok && check_sources(op, request, makers, error);
    }
    cJSON_Delete(makers);
    return ok;
}
