#include "clients/cli/values.h"

#include "clients/common/catalogue.h"
#include "lib/file/paths.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// NULL unless the word is nothing but numbers between commas.
static cJSON *numbers_of(const char *word) {
    cJSON *list = cJSON_CreateArray();
    for (char *end = NULL;; word = end + 1) {
        const double number = strtod(word, &end);
        if (end == word || !isfinite(number) || (*end && *end != ',')) {
            cJSON_Delete(list);
            return NULL;
        }
        cJSON_AddItemToArray(list, cJSON_CreateNumber(number));
        if (!*end) {
            return list;
        }
    }
}

static cJSON *place_of(const char *word, const cJSON *schema) {
    const bool is_array = word[0] == '@';
    if (is_array && !schema_has_word(schema, word + 1)) {
        return cJSON_CreateString(word + 1);
    }
    cJSON *place = cJSON_CreateObject();
    json_set_text(place, is_array ? "array" : "file", word + is_array);
    return place;
}

cJSON *value_of(const char *word, const cJSON *schema) {
    const bool is_place = schema_is_place(schema);
    if (schema_has_word(schema, word) ||
        (!json_get(schema, "anyOf") && schema_as(schema, "string"))) {
        return cJSON_CreateString(word);
    }
    // A folder of flats may be named with digits alone.
    const bool takes_numbers = !is_place || schema_as(schema, "array") ||
                               (schema_as(schema, "number") && access(word, F_OK) != 0);
    cJSON *value = takes_numbers ? numbers_of(word) : NULL;
    // One angle is more likely meant as their count, which the daemon will explain.
    if (cJSON_GetArraySize(value) == 1 &&
        (is_place || !schema_as(schema, "array") || schema_as(schema, "number"))) {
        cJSON *only = cJSON_DetachItemFromArray(value, 0);
        cJSON_Delete(value);
        return only;
    }
    if (!value && (!is_place || word[0] == '{' || word[0] == '[')) {
        value = cJSON_ParseWithOpts(word, NULL, true);
    }
    return value ? value : is_place ? place_of(word, schema) : cJSON_CreateString(word);
}

static bool anchor_file(cJSON *file, Error *error) {
    Path path;
    if (!file->valuestring[0]) {
        return FAIL(error, ERROR_MALFORMED_VALUE, "A file's name is empty.");
    }
    if (file->valuestring[0] == '/') {
        return true;
    }
    if (!getcwd(path.text, sizeof path.text)) {
        return FAIL_ERRNO(error, errno, "Cannot tell the working directory");
    }
    text_append(path.text, sizeof path.text, "%s%s", path.text[1] ? "/" : "", file->valuestring);
    return (strlen(path.text) < sizeof path.text - 1 && cJSON_SetValuestring(file, path.text)) ||
           FAIL_ERRNO(error, ENAMETOOLONG, "Cannot use \"%.200s\"", file->valuestring);
}

bool value_anchor(cJSON *value, const cJSON *schema, Error *error) {
    bool ok = true;
    for (cJSON *child = value->child; ok && child; child = child->next) {
        if (cJSON_IsArray(value)) {
            ok = value_anchor(child, schema_items(schema), error);
        } else if (strcmp(child->string, "file") == 0 && cJSON_IsString(child) &&
                   schema_is_place(schema)) {
            ok = anchor_file(child, error);
        } else {
            ok = value_anchor(child, schema_member(schema, child->string), error);
        }
    }
    return ok;
}
