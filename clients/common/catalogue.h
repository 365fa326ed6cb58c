// The ops as /v1/ops describes them, and questions to their JSON Schemas. tomo knows no op itself.
#pragma once

#include "clients/common/options.h"
#include "lib/json/json.h"

// The list of the named daemon's ops, or else those of the tomod that tomo would start.
cJSON *catalogue_load(const Options *options, Error *error);
// NULL if there is none of that name.
const cJSON *catalogue_find(const cJSON *list, const char *name);
// An op's parameters as the schema of one object. The caller deletes it.
cJSON *catalogue_schema(const cJSON *op);

// Each looks through `anyOf`, and takes NULL. "number" includes "integer".
const cJSON *schema_as(const cJSON *schema, const char *type);
const cJSON *schema_member(const cJSON *schema, const char *name);
const cJSON *schema_items(const cJSON *schema);
// Calls `visit` for the name and schema of each member that an object may have.
void schema_each_member(const cJSON *schema, void (*visit)(const cJSON *member, void *context),
                        void *context);
// Whether it is of a source or a sink.
bool schema_is_place(const cJSON *schema);
// Whether the word, which may be NULL, is one of its choices. Where a source may stand too, as in
// "shifts", such a word names neither a file nor an array.
bool schema_has_word(const cJSON *schema, const char *word);
