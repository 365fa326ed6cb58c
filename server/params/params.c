#include "server/params/params.h"

#include <string.h>

const Param *params_at(const ParamSet *set, int index) {
    for (int table = 0; table < MOST_TABLES; table++) {
        for (const Param *param = set->tables[table]; param && param->name; param++) {
            if (index-- == 0) {
                return param;
            }
        }
    }
    return NULL;
}

const Param *params_find(const ParamSet *set, const char *name) {
    const Param *param = NULL;
    for (int i = 0; (param = params_at(set, i)) && strcmp(param->name, name) != 0; i++) {
    }
    return param;
}

static bool refuse_unknown(const ParamSet *set, const char *name, const char *owner, Error *error) {
    NearestName nearest = {.typed = name};
    char names[600] = "";
    const Param *param = NULL;
    for (int i = 0; (param = params_at(set, i)); i++) {
        nearest_name_offer(&nearest, param->name);
        text_append(names, sizeof names, "%s%s", i ? ", " : "", param->name);
    }
    if (!nearest.best) {
        return FAIL_AT(error, ERROR_UNKNOWN_PARAMETER, name,
                       "%s takes no parameters, and was given \"%.100s\".", owner, name);
    }
    return FAIL_AT(error, ERROR_UNKNOWN_PARAMETER, name,
                   "%s has no parameter \"%.100s\". Did you mean \"%s\"? It takes: %s.", owner,
                   name, nearest.best, names);
}

static bool check_member(const ParamSet *set, const cJSON *given, const cJSON *member,
                         const char *owner, Error *error) {
    const Param *param = params_find(set, member->string);
    if (!param) {
        return refuse_unknown(set, member->string, owner, error);
    }
    if (cJSON_GetObjectItemCaseSensitive(given, param->name) != member) {
        return FAIL_AT(error, ERROR_REPEATED_PARAMETER, param->name,
                       "%s was given \"%s\" twice. Keep one.", owner, param->name);
    }
    // A fault inside an object is laid to the outermost parameter.
    return cJSON_IsNull(member) || param->type->check(param, member, error) ||
           FAIL_AT(error, error->code, param->name, "%s", error->message);
}

bool params_check(const ParamSet *set, const cJSON *given, const char *owner, Error *error) {
    if (!cJSON_IsObject(given)) {
        return FAIL(error, ERROR_MALFORMED_JSON,
                    "The parameters of %s must be one JSON object, as in {\"input\": \"name\"}.",
                    owner);
    }
    for (const cJSON *member = given->child; member; member = member->next) {
        if (!check_member(set, given, member, owner, error)) {
            return false;
        }
    }
    const Param *param = NULL;
    for (int i = 0; (param = params_at(set, i)); i++) {
        if (param->required && !json_get(given, param->name)) {
            return FAIL_AT(error, ERROR_MISSING_PARAMETER, param->name, "%s needs \"%s\". %s",
                           owner, param->name, param->help);
        }
        if (param->needs && json_get(given, param->name) && !json_get(given, param->needs)) {
            return FAIL_AT(error, ERROR_MISSING_PARAMETER, param->needs, "\"%s\" needs \"%s\".",
                           param->name, param->needs);
        }
    }
    return true;
}

cJSON *params_complete(const ParamSet *set, const cJSON *given) {
    cJSON *complete = cJSON_CreateObject();
    const Param *param = NULL;
    for (int i = 0; (param = params_at(set, i)); i++) {
        const cJSON *value = json_get(given, param->name);
        json_set(complete, param->name,
                 value ? cJSON_Duplicate(value, true)
                       : cJSON_Parse(param->fallback ? param->fallback : "null"));
    }
    return complete;
}

cJSON *param_schema(const Param *param) {
    cJSON *schema = param->type->schema(param);
    json_set_text(schema, "description", param->help);
    if (param->fallback) {
        json_set(schema, "default", cJSON_Parse(param->fallback));
    }
    return schema;
}

cJSON *params_schema(const ParamSet *set) {
    cJSON *schema = cJSON_CreateObject();
    json_set_text(schema, "type", "object");
    cJSON *properties = cJSON_AddObjectToObject(schema, "properties");
    cJSON *required = cJSON_AddArrayToObject(schema, "required");
    cJSON_AddFalseToObject(schema, "additionalProperties");
    const Param *param = NULL;
    for (int i = 0; (param = params_at(set, i)); i++) {
        json_set(properties, param->name, param_schema(param));
        if (param->required) {
            cJSON_AddItemToArray(required, cJSON_CreateString(param->name));
        }
    }
    return schema;
}

bool param_flag(const cJSON *params, const char *name, bool otherwise) {
    const cJSON *value = json_get(params, name);
    return value ? cJSON_IsTrue(value) : otherwise;
}

double param_number(const cJSON *params, const char *name, double otherwise) {
    const cJSON *value = json_get(params, name);
    return cJSON_IsNumber(value) ? value->valuedouble : otherwise;
}

int64_t param_integer(const cJSON *params, const char *name, int64_t otherwise) {
    const cJSON *value = json_get(params, name);
    return cJSON_IsNumber(value) ? (int64_t)value->valuedouble : otherwise;
}

int param_choice(const cJSON *params, const char *name, const char *const *choices) {
    const char *text = json_text(params, name);
    for (int i = 0; text && choices[i]; i++) {
        if (strcmp(choices[i], text) == 0) {
            return i;
        }
    }
    return -1;
}
