// Helpers round cJSON.
#pragma once

#include "lib/array/shape.h"
#include "lib/base/warnings.h"

#include <cJSON.h>

// Stricter than cJSON: no trailing text and no NUL, which would cut a string short.
cJSON *json_parse(const char *text, size_t length, Error *error);

// What parsing a text would build, at the most, found without allocating.
typedef struct {
    int64_t depth, values;
} JsonExtent;
JsonExtent json_extent(const char *text, size_t length);
// The memory that a tree takes, roughly. Takes NULL.
int64_t json_bytes(const cJSON *value);

// A member by its exact name; NULL if it is missing or null, or `object` is no object.
const cJSON *json_get(const cJSON *object, const char *name);
const char *json_text(const cJSON *object, const char *name);
// NAN where it is no number.
double json_number(const cJSON *object, const char *name);
bool json_is_text(const cJSON *object, const char *name, const char *text);
// Over a list's items or an object's members; takes NULL.
#define JSON_EACH(item, holder)                                                                    \
    for (const cJSON *item = json_first(holder); (item); (item) = (item)->next) // NOLINT
static inline const cJSON *json_first(const cJSON *holder) {
    return holder ? holder->child : NULL;
}
// Adds or replaces a member, and takes over `value`.
void json_set(cJSON *object, const char *name, cJSON *value);
void json_set_number(cJSON *object, const char *name, double value);
void json_set_integer(cJSON *object, const char *name, int64_t value);
void json_set_text(cJSON *object, const char *name, const char *value);
// Appends a new object to a list and returns it.
cJSON *json_append_object(cJSON *list);
cJSON *json_shape(const Shape *shape);
cJSON *json_warnings(const Warnings *warnings);
cJSON *json_error(const Error *error);
// Valid UTF-8 whatever bytes the strings hold, which json_parse restores; free() it.
char *json_print(const cJSON *value);
