#include "server/params/types.h"

#include "lib/base/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool refuse_value(const Param *param, const cJSON *value, const char *wanted, Error *error) {
    char *text = cJSON_PrintUnformatted(value);
    error_set(error, ERROR_MALFORMED_VALUE, "", "\"%s\" must be %s, not %.80s.", param->name,
              wanted, text ? text : "that");
    free(text);
    return false;
}

static cJSON *schema_of_type(const char *type) {
    cJSON *schema = cJSON_CreateObject();
    json_set_text(schema, "type", type);
    return schema;
}

static bool check_boolean(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsBool(value) || refuse_value(param, value, "true or false", error);
}

static cJSON *boolean_schema(const Param *param) {
    (void)param;
    return schema_of_type("boolean");
}

static bool has_bounds(const Param *param) {
    return param->least < param->most;
}

static bool check_number(const Param *param, const cJSON *value, Error *error) {
    if (!cJSON_IsNumber(value)) {
        return refuse_value(param, value, "a number", error);
    }
    const double number = value->valuedouble;
    if (!isfinite(number)) {
        return FAIL(error, ERROR_INVALID_VALUE, "\"%s\" must be finite.", param->name);
    }
    return !has_bounds(param) || (number >= param->least && number <= param->most) ||
           FAIL(error, ERROR_INVALID_VALUE, "\"%s\" must be from %.12g to %.12g, not %.12g.",
                param->name, param->least, param->most, number);
}

static bool check_integer(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsNumber(value) && value->valuedouble == floor(value->valuedouble)
               ? check_number(param, value, error)
               : refuse_value(param, value, "a whole number", error);
}

static cJSON *bounded_schema(const Param *param, const char *type) {
    cJSON *schema = schema_of_type(type);
    if (has_bounds(param)) {
        json_set_number(schema, "minimum", param->least);
        json_set_number(schema, "maximum", param->most);
    }
    return schema;
}

static cJSON *number_schema(const Param *param) {
    return bounded_schema(param, "number");
}

static cJSON *integer_schema(const Param *param) {
    return bounded_schema(param, "integer");
}

static bool check_text(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsString(value) || refuse_value(param, value, "a string", error);
}

static cJSON *text_schema(const Param *param) {
    (void)param;
    return schema_of_type("string");
}

static bool check_choice(const Param *param, const cJSON *value, Error *error) {
    if (!check_text(param, value, error)) {
        return false;
    }
    NearestName nearest = {.typed = value->valuestring};
    char names[400] = "";
    for (int i = 0; param->choices[i]; i++) {
        if (strcmp(param->choices[i], value->valuestring) == 0) {
            return true;
        }
        nearest_name_offer(&nearest, param->choices[i]);
        text_append(names, sizeof names, "%s%s", i ? ", " : "", param->choices[i]);
    }
    return FAIL(error, ERROR_INVALID_VALUE,
                "\"%s\" cannot be \"%.80s\". Did you mean \"%s\"? The choices are: %s.",
                param->name, value->valuestring, nearest.best, names);
}

static cJSON *choice_schema(const Param *param) {
    cJSON *schema = schema_of_type("string");
    cJSON *choices = cJSON_AddArrayToObject(schema, "enum");
    for (int i = 0; param->choices[i]; i++) {
        cJSON_AddItemToArray(choices, cJSON_CreateString(param->choices[i]));
    }
    return schema;
}

static bool check_number_or_auto(const Param *param, const cJSON *value, Error *error) {
    if (cJSON_IsNumber(value)) {
        return check_number(param, value, error);
    }
    return (cJSON_IsString(value) && strcmp(value->valuestring, "auto") == 0) ||
           refuse_value(param, value, "a number or \"auto\"", error);
}

static cJSON *number_or_auto_schema(const Param *param) {
    return ANY_OF(number_schema(param), cJSON_Parse("{\"const\": \"auto\"}"));
}

bool check_list(const Param *param, const cJSON *value, const ParamType *type, int fewest, int most,
                Error *error) {
    if (!cJSON_IsArray(value)) {
        return refuse_value(param, value, "a list", error);
    }
    const int count = cJSON_GetArraySize(value);
    if (count < fewest || count > most) {
        return FAIL(error, ERROR_INVALID_VALUE, "\"%s\" must list from %d to %d values, not %d.",
                    param->name, fewest, most, count);
    }
    for (const cJSON *item = value->child; item; item = item->next) {
        if (!type->check(param, item, error)) {
            return FAIL(error, error->code, "Each of %s", error->message);
        }
    }
    return true;
}

cJSON *list_schema(cJSON *items, int fewest, int most) {
    cJSON *schema = schema_of_type("array");
    json_set(schema, "items", items);
    json_set_number(schema, "minItems", fewest);
    json_set_number(schema, "maxItems", most);
    return schema;
}

cJSON *any_of_schema(int count, cJSON *const schemas[]) {
    cJSON *schema = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(schema, "anyOf");
    for (int i = 0; i < count; i++) {
        cJSON_AddItemToArray(list, schemas[i]);
    }
    return schema;
}

static bool check_size(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsArray(value) ? check_list(param, value, &INTEGER_TYPE, 2, 2, error)
                                : check_integer(param, value, error);
}

static cJSON *size_schema(const Param *param) {
    return ANY_OF(integer_schema(param), list_schema(integer_schema(param), 2, 2));
}

static bool check_shape(const Param *param, const cJSON *value, Error *error) {
    return check_list(param, value, &INTEGER_TYPE, 2, 3, error);
}

static cJSON *shape_schema(const Param *param) {
    return list_schema(integer_schema(param), 2, 3);
}

static bool check_size_or_volume(const Param *param, const cJSON *value, Error *error) {
    return (cJSON_IsArray(value) ? check_shape : check_integer)(param, value, error);
}

static cJSON *size_or_volume_schema(const Param *param) {
    return ANY_OF(integer_schema(param), shape_schema(param));
}

Shape shape_of_value(const cJSON *value) {
    if (cJSON_IsNumber(value)) {
        return (Shape){2, {(int64_t)value->valuedouble, (int64_t)value->valuedouble}};
    }
    Shape shape = {0};
    for (const cJSON *item = value->child; item; item = item->next) {
        shape.dims[shape.ndim++] = (int64_t)item->valuedouble;
    }
    return shape;
}

const ParamType BOOLEAN_TYPE = {"boolean", check_boolean, boolean_schema};
const ParamType INTEGER_TYPE = {"integer", check_integer, integer_schema};
const ParamType NUMBER_TYPE = {"number", check_number, number_schema};
const ParamType TEXT_TYPE = {"text", check_text, text_schema};
const ParamType CHOICE_TYPE = {"choice", check_choice, choice_schema};
const ParamType NUMBER_OR_AUTO_TYPE = {"number_or_auto", check_number_or_auto,
                                       number_or_auto_schema};
const ParamType SIZE_TYPE = {"size", check_size, size_schema};
const ParamType SHAPE_TYPE = {"shape", check_shape, shape_schema};
const ParamType SIZE_OR_VOLUME_TYPE = {"size_or_volume", check_size_or_volume,
                                       size_or_volume_schema};
