#include "lib/json/json.h"

#include <stdlib.h>
#include <string.h>

static bool has_nul(const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\0' || (length - i >= 6 && memcmp(text + i, "\\u0000", 6) == 0)) {
            return true;
        }
        i += text[i] == '\\';
    }
    return false;
}

static void unescape_strings(cJSON *value) {
    for (; value; value = value->next) {
        if (cJSON_IsString(value)) {
            text_unescape_bytes(value->valuestring);
        }
        unescape_strings(value->child);
    }
}

cJSON *json_parse(const char *text, size_t length, Error *error) {
    if (has_nul(text, length)) {
        error_set(error, ERROR_MALFORMED_JSON, "",
                  "The body holds a NUL character. Send JSON as UTF-8 text.");
        return NULL;
    }
    const char *end = text;
    cJSON *value = cJSON_ParseWithLengthOpts(text, length, &end, false);
    while (value && end < text + length && strchr(" \t\r\n", *end)) {
        end++;
    }
    if (value && end == text + length) {
        unescape_strings(value);
        return value;
    }
    cJSON_Delete(value);
    const size_t at = (size_t)(end - text);
    const size_t from = at > 20 ? at - 20 : 0;
    error_set(error, ERROR_MALFORMED_JSON, "",
              "The body is not valid JSON at byte %zu, near `%.*s`. Check its quotes, commas and "
              "braces.",
              at, (int)(length - from < 40 ? length - from : 40), text + from);
    return NULL;
}

JsonExtent json_extent(const char *text, size_t length) {
    JsonExtent extent = {.values = 1};
    int64_t depth = 0;
    bool in_string = false;
    for (size_t i = 0; i < length; i++) {
        const char c = text[i];
        i += in_string && c == '\\';
        in_string = in_string != (c == '"');
        const bool opens = !in_string && (c == '[' || c == '{');
        depth += opens - (!in_string && (c == ']' || c == '}'));
        extent.depth = depth > extent.depth ? depth : extent.depth;
        extent.values += opens || (!in_string && c == ',');
    }
    return extent;
}

int64_t json_bytes(const cJSON *value) {
    int64_t bytes = 0;
    for (; value; value = value->next) {
        bytes += (int64_t)(sizeof *value + (value->string ? strlen(value->string) : 0) +
                           (value->valuestring ? strlen(value->valuestring) : 0)) +
                 json_bytes(value->child);
    }
    return bytes;
}

const cJSON *json_get(const cJSON *object, const char *name) {
    const cJSON *member =
        cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, name) : NULL;
    return cJSON_IsNull(member) ? NULL : member;
}

const char *json_text(const cJSON *object, const char *name) {
    return cJSON_GetStringValue(json_get(object, name));
}

double json_number(const cJSON *object, const char *name) {
    return cJSON_GetNumberValue(json_get(object, name));
}

bool json_is_text(const cJSON *object, const char *name, const char *text) {
    const char *own = json_text(object, name);
    return own && strcmp(own, text) == 0;
}

void json_set(cJSON *object, const char *name, cJSON *value) {
    bool taken = cJSON_GetObjectItemCaseSensitive(object, name)
                     ? cJSON_ReplaceItemInObjectCaseSensitive(object, name, value)
                     : cJSON_AddItemToObject(object, name, value);
    if (!taken) {
        cJSON_Delete(value);
    }
}

void json_set_number(cJSON *object, const char *name, double value) {
    json_set(object, name, cJSON_CreateNumber(value));
}

void json_set_integer(cJSON *object, const char *name, int64_t value) {
    json_set_number(object, name, (double)value);
}

void json_set_text(cJSON *object, const char *name, const char *value) {
    json_set(object, name, value ? cJSON_CreateString(value) : cJSON_CreateNull());
}

cJSON *json_append_object(cJSON *list) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToArray(list, object);
    return object;
}

cJSON *json_shape(const Shape *shape) {
    cJSON *list = cJSON_CreateArray();
    for (int axis = 0; axis < shape->ndim; axis++) {
        cJSON_AddItemToArray(list, cJSON_CreateNumber((double)shape->dims[axis]));
    }
    return list;
}

cJSON *json_warnings(const Warnings *warnings) {
    return warnings->count > 0
               ? cJSON_CreateStringArray((const char *const *)warnings->sentences, warnings->count)
               : cJSON_CreateArray();
}

cJSON *json_error(const Error *error) {
    cJSON *object = cJSON_CreateObject();
    json_set_text(object, "code", error_code_name(error->code));
    json_set_text(object, "message", error->message);
    json_set_text(object, "field", error->field[0] ? error->field : NULL);
    return object;
}

char *json_print(const cJSON *value) {
    char *text = cJSON_PrintUnformatted(value);
    char *escaped = text ? text_escape_bytes(text) : NULL;
    free(text);
    return escaped;
}
