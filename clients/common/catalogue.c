#include "clients/common/catalogue.h"

#include "clients/common/connection.h"
#include "clients/common/process.h"

#include <stdlib.h>
#include <string.h>

static cJSON *ask_daemon(const Options *options, Error *error) {
    Connection *connection = connection_open(options, error);
    cJSON *reply = connection ? connection_ask(connection, "GET", "/v1/ops", NULL, error) : NULL;
    connection_close(connection);
    return reply;
}

// This needs no device, so it is quick and works on a cluster's login node.
static cJSON *ask_program(Error *error) {
    const Path tomod = process_tomod();
    char *text = process_output((const char *[]){tomod.text, "--list-ops", NULL}, error);
    cJSON *reply = text ? json_parse(text, strlen(text), error) : NULL;
    if (!text) {
        error_set(error, ERROR_STOPPING, "", "%s Install tomod beside tomo, or name a --server.",
                  error->message);
    }
    free(text);
    return reply;
}

cJSON *catalogue_load(const Options *options, Error *error) {
    cJSON *reply = options->server ? ask_daemon(options, error) : ask_program(error);
    cJSON *ops = cJSON_DetachItemFromObjectCaseSensitive(reply, "ops");
    if (reply && !ops) {
        error_set(error, ERROR_STOPPING, "", "The server lists no ops, so it is no tomod.");
    }
    cJSON_Delete(reply);
    return ops;
}

const cJSON *catalogue_find(const cJSON *list, const char *name) {
    JSON_EACH(item, list) {
        if (json_is_text(item, "name", name)) {
            return item;
        }
    }
    return NULL;
}

cJSON *catalogue_schema(const cJSON *op) {
    cJSON *schema = cJSON_CreateObject();
    cJSON *members = cJSON_AddObjectToObject(schema, "properties");
    JSON_EACH(param, json_get(op, "params")) {
        json_set(members, json_text(param, "name"),
                 cJSON_Duplicate(json_get(param, "schema"), true));
    }
    return schema;
}

const cJSON *schema_as(const cJSON *schema, const char *type) {
    JSON_EACH(option, json_get(schema, "anyOf")) {
        if (schema_as(option, type)) {
            return schema_as(option, type);
        }
    }
    const bool fits = json_is_text(schema, "type", type) ||
                      (strcmp(type, "number") == 0 && json_is_text(schema, "type", "integer")) ||
                      (strcmp(type, "string") == 0 && json_get(schema, "enum"));
    return fits ? schema : NULL;
}

const cJSON *schema_member(const cJSON *schema, const char *name) {
    JSON_EACH(option, json_get(schema, "anyOf")) {
        if (schema_member(option, name)) {
            return schema_member(option, name);
        }
    }
    const cJSON *any = json_get(schema, "additionalProperties");
    return cJSON_IsObject(any) ? any : json_get(json_get(schema, "properties"), name);
}

const cJSON *schema_items(const cJSON *schema) {
    return json_get(schema_as(schema, "array"), "items");
}

void schema_each_member(const cJSON *schema, void (*visit)(const cJSON *member, void *context),
                        void *context) {
    JSON_EACH(option, json_get(schema, "anyOf")) {
        schema_each_member(option, visit, context);
    }
    JSON_EACH(member, json_get(schema, "properties")) {
        visit(member, context);
    }
}

bool schema_is_place(const cJSON *schema) {
    const cJSON *file = schema_member(schema, "file");
    return file && !schema_as(file, "object");
}

bool schema_has_word(const cJSON *schema, const char *word) {
    bool is_any = word && json_is_text(schema, "const", word);
    JSON_EACH(option, json_get(schema, "anyOf")) {
        is_any = is_any || schema_has_word(option, word);
    }
    JSON_EACH(choice, json_get(schema, "enum")) {
        is_any =
            is_any || (word && cJSON_IsString(choice) && strcmp(choice->valuestring, word) == 0);
    }
    return is_any;
}
