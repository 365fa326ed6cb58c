// The OpenAPI 3.1 description, made from the route table and the op table.

#include "lib/base/version.h"
#include "server/http/route.h"
#include "server/ops/table.h"

#include <ctype.h>
#include <string.h>

#define JSON(...) #__VA_ARGS__

// clang-format off
static const char SKELETON[] = JSON({
    "openapi": "3.1.0",
    "info": {"title": "tomod", "summary": "Tomographic reconstruction on OpenCL devices."},
    "security": [{}, {"token": []}],
    "paths": {},
    "components": {
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        "schemas": {
            "Error": {"type": "object", "required": ["code", "message", "field"], "properties": {
                "code": {"type": "string"},
                "message": {"type": "string"},
                "field": {"type": ["string", "null"]}}},
            "Failure": {"type": "object", "required": ["error"], "properties": {
                "error": {"$ref": "#/components/schemas/Error"}}},
            "Job": {"type": "object", "required": ["id", "op", "state", "progress"], "properties": {
                "id": {"type": "string"},
                "op": {"type": "string"},
                "state": {"enum": ["queued", "running", "done", "failed", "cancelled"]},
                "progress": {"type": "number", "minimum": 0, "maximum": 1},
                "params": {"type": "object"},
                "result": {"type": ["object", "null"]},
                "warnings": {"type": "array", "items": {"type": "string"}},
                "bytes_read": {"type": "integer"},
                "timing": {"type": "object", "additionalProperties": {"type": "number"}},
                "solve": {"type": "object", "properties": {
                    "number": {"type": "integer"},
                    "iterations": {"type": "integer"},
                    "stride": {"type": "integer"},
                    "history": {"type": "array", "items": {"type": ["number", "null"]}}}},
                "error": {"$ref": "#/components/schemas/Error"}}}}}});
// clang-format on

static cJSON *reference_to(const char *name) {
    ShortText target = {"#/components/schemas/"};
    text_append(target.text, sizeof target.text, "%s", name);
    cJSON *schema = cJSON_CreateObject();
    json_set_text(schema, "$ref", target.text);
    return schema;
}

static cJSON *add_content(cJSON *parent, const char *name, const char *description,
                          const char *content_type, cJSON *schema) {
    cJSON *part = cJSON_AddObjectToObject(parent, name);
    json_set_text(part, "description", description);
    cJSON *content = cJSON_AddObjectToObject(part, "content");
    json_set(cJSON_AddObjectToObject(content, content_type ? content_type : "application/json"),
             "schema", schema);
    return part;
}

static void add_parameter(cJSON *list, const char *name, bool in_path, cJSON *schema) {
    cJSON *parameter = json_append_object(list);
    json_set_text(parameter, "name", name);
    json_set_text(parameter, "in", in_path ? "path" : "query");
    cJSON_AddBoolToObject(parameter, "required", in_path);
    json_set(parameter, "schema", schema);
}

static cJSON *add_operation(cJSON *paths, const char *path, const Route *route) {
    cJSON *item = cJSON_GetObjectItemCaseSensitive(paths, path);
    char method[8] = "";
    for (size_t i = 0; route->method[i]; i++) {
        method[i] = (char)tolower((unsigned char)route->method[i]);
    }
    cJSON *operation =
        cJSON_AddObjectToObject(item ? item : cJSON_AddObjectToObject(paths, path), method);
    json_set_text(operation, "summary", route->summary);
    cJSON *parameters = cJSON_AddArrayToObject(operation, "parameters");
    const char *variable = strchr(path, '{');
    if (variable) {
        ShortText name = {""};
        text_append(name.text, sizeof name.text, "%.*s", (int)strcspn(variable + 1, "}"),
                    variable + 1);
        add_parameter(parameters, name.text, true, TEXT_TYPE.schema(NULL));
    }
    for (const Param *param = route->query; param && param->name; param++) {
        add_parameter(parameters, param->name, false, param_schema(param));
    }
    const bool gives_job = route->body == BODY_JSON || text_starts_with(path, "/v1/jobs/");
    cJSON *responses = cJSON_AddObjectToObject(operation, "responses");
    add_content(responses, "200", "Done.", route->content_type,
                gives_job ? reference_to("Job") : cJSON_CreateObject());
    if (route->body == BODY_JSON) {
        add_content(responses, "202", "The job is not done.", NULL, reference_to("Job"));
    }
    add_content(responses, "default", "A refusal, or a job that failed.", NULL,
                reference_to("Failure"));
    return operation;
}

static void add_op(cJSON *paths, const Route *route, const Op *op) {
    ShortText path = {"/v1/ops/"};
    text_append(path.text, sizeof path.text, "%s", op->name);
    cJSON *operation = add_operation(paths, path.text, route);
    json_set_text(operation, "operationId", op->name);
    json_set_text(operation, "summary", op->summary);
    json_set_text(operation, "description", op->gives);
    add_content(operation, "requestBody", "The parameters.", NULL, params_schema(&op->params));
}

bool send_openapi(const Request *request, Reply *reply, Error *error) {
    (void)request, (void)error;
    cJSON *document = reply->json = cJSON_Parse(SKELETON);
    json_set_text(cJSON_GetObjectItemCaseSensitive(document, "info"), "version", TOMOD_VERSION);
    cJSON *paths = cJSON_GetObjectItemCaseSensitive(document, "paths");
    const Route *route = NULL;
    for (int i = 0; (route = route_at(i)); i++) {
        if (route->body == BODY_JSON) {
            for (int k = 0; op_at(k); k++) {
                add_op(paths, route, op_at(k));
            }
            continue;
        }
        cJSON *operation = add_operation(paths, route->path, route);
        if (route->body == BODY_NPY) {
            add_content(operation, "requestBody", "A .npy file.", "application/octet-stream",
                        cJSON_CreateObject());
        }
    }
    return true;
}
