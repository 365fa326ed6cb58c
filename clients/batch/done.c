#include "clients/batch/done.h"

#include "clients/batch/like.h"
#include "clients/batch/places.h"

#include <string.h>

// Null and false say the same as a member of a source or a sink that is left out.
static void normalise(cJSON *value) {
    const bool is_place = json_text(value, "file") != NULL;
    if (is_place) {
        json_set_text(value, "file", path_canonical(json_text(value, "file")).text);
    }
    for (cJSON *child = value->child, *next = NULL; child; child = next) {
        next = child->next;
        if (child->string && (cJSON_IsNull(child) || (is_place && cJSON_IsFalse(child)))) {
            cJSON_Delete(cJSON_DetachItemViaPointer(value, child));
        } else {
            normalise(child);
        }
    }
}

// What decides the contents of the output. The output may have been moved since it was made.
static cJSON *essence_of(const cJSON *request) {
    cJSON *essence = cJSON_Duplicate(request, true);
    normalise(essence);
    cJSON *output = cJSON_GetObjectItemCaseSensitive(essence, "output");
    cJSON_DeleteItemFromObjectCaseSensitive(output, "file");
    cJSON_DeleteItemFromObjectCaseSensitive(output, "overwrite");
    return essence;
}

static const char *first_unmatched(const cJSON *these, const cJSON *those) {
    JSON_EACH(value, these) {
        if (!cJSON_Compare(value, json_get(those, value->string), true)) {
            return value->string;
        }
    }
    return NULL;
}

static ShortText find_difference(const cJSON *request, const cJSON *old_request) {
    cJSON *wanted = essence_of(request);
    cJSON *old = essence_of(old_request);
    const char *name = first_unmatched(wanted, old);
    name = name ? name : first_unmatched(old, wanted);
    const ShortText sentence =
        name ? short_text("Its request differs in \"%.100s\".", name) : (ShortText){""};
    cJSON_Delete(wanted);
    cJSON_Delete(old);
    return sentence;
}

// A folder or a stack of one slice is read back without its first axis, so shapes may differ.
static double count_elements(const cJSON *holder) {
    double count = 1;
    JSON_EACH(length, json_get(holder, "shape")) {
        count *= cJSON_GetNumberValue(length);
    }
    return count;
}

// A file that cannot be read any more, as after it was archived, leaves the output as good as ever.
static ShortText find_newer_source(Connection *connection, const cJSON *request,
                                   const char *written) {
    ShortText sentence = {""};
    JSON_EACH(source, request) {
        if (!sentence.text[0] && json_get(source, "file") &&
            strcmp(source->string, "output") != 0) {
            Error unused;
            cJSON *found = inspect_source(connection, source, &unused);
            const char *modified = json_text(found, "modified");
            if (modified && written && strcmp(modified, written) > 0) {
                sentence = short_text("The file of \"%.100s\" has changed since.", source->string);
            }
            cJSON_Delete(found);
        }
    }
    return sentence;
}

static ShortText find_fault(Connection *connection, const char *op, const cJSON *request,
                            const cJSON *found) {
    const cJSON *made = json_get(found, "made");
    if (!made) {
        return short_text("It keeps no request of tomod's.");
    }
    if (!json_is_text(made, "op", op)) {
        return short_text("It was made by %.100s.", json_text(made, "op"));
    }
    const ShortText difference = find_difference(request, json_get(made, "request"));
    if (difference.text[0]) {
        return difference;
    }
    if (count_elements(found) != count_elements(json_get(made, "result"))) {
        return short_text("It no longer has the shape that it was written with.");
    }
    return find_newer_source(connection, request, json_text(found, "modified"));
}

cJSON *done_record(Connection *connection, const char *op, const cJSON *request,
                   ShortText *why_not) {
    const cJSON *output = json_get(request, "output");
    cJSON *source = cJSON_CreateObject();
    json_set_text(source, "file", json_text(output, "file"));
    json_set_text(source, "dataset", json_text(output, "dataset"));
    Error error;
    cJSON *found = inspect_source(connection, source, &error);
    *why_not = found
                   ? find_fault(connection, op, request, found)
                   : short_text("%s", error.code == ERROR_NO_SUCH_FILE ? "" : "It cannot be read.");
    cJSON *record =
        found && !why_not->text[0] ? cJSON_DetachItemFromObjectCaseSensitive(found, "made") : NULL;
    cJSON_Delete(found);
    cJSON_Delete(source);
    return record;
}
