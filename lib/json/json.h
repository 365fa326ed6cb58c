// Helpers around cJSON.
#pragma once

#include "lib/array/shape.h"
#include "lib/base/warnings.h"

#include <cJSON.h>

// Stricter than cJSON: no trailing text and no NUL, which would cut a string short.
cJSON *json_parse(const char *text, size_t length, Error *error);

// Upper bounds on the tree that parsing a text would build. Finding them allocates nothing.
typedef struct {
    int64_t depth, values;
} JsonExtent;
JsonExtent json_extent(const char *text, size_t length);
// The memory that a tree takes, roughly. Accepts NULL.
int64_t json_bytes(const cJSON *value);

// A member by its exact name; NULL if it is missing or null, or `object` is no object.
const cJSON *json_get(const cJSON *object, const char *name);
const char *json_text(const cJSON *object, const char *name);
// NAN if the member is not a number.
double json_number(const cJSON *object, const char *name);
bool json_is_text(const cJSON *object, const char *name, const char *text);
// Loops over a list's items or an object's members. Accepts NULL.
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
// Returns valid UTF-8; json_parse restores any bytes that were escaped. free() the result.
char *json_print(const cJSON *value);
