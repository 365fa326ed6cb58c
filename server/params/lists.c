#include "server/params/lists.h"

static bool check_numbers(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsArray(value) ? check_list(param, value, &NUMBER_TYPE, 1, LONGEST_LIST, error)
                                : NUMBER_TYPE.check(param, value, error);
}

static bool check_integers(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsArray(value) ? check_list(param, value, &INTEGER_TYPE, 1, LONGEST_LIST, error)
                                : INTEGER_TYPE.check(param, value, error);
}

static bool check_table(const Param *param, const cJSON *value, Error *error) {
    return check_list(param, value, &NUMBERS_TYPE, 1, LONGEST_LIST, error);
}

static cJSON *one_or_list_schema(const Param *param, const ParamType *type) {
    return ANY_OF(type->schema(param), list_schema(type->schema(param), 1, LONGEST_LIST));
}

static cJSON *numbers_schema(const Param *param) {
    return one_or_list_schema(param, &NUMBER_TYPE);
}

static cJSON *integers_schema(const Param *param) {
    return one_or_list_schema(param, &INTEGER_TYPE);
}

static cJSON *table_schema(const Param *param) {
    return list_schema(numbers_schema(param), 1, LONGEST_LIST);
}

const ParamType NUMBERS_TYPE = {"numbers", check_numbers, numbers_schema};
const ParamType INTEGERS_TYPE = {"integers", check_integers, integers_schema};
const ParamType TABLE_TYPE = {"table", check_table, table_schema};

int list_length(const cJSON *value) {
    return cJSON_IsNumber(value) ? 1 : cJSON_GetArraySize(value);
}

void list_read(const cJSON *value, double *numbers) {
    if (value && cJSON_IsNumber(value)) {
        *numbers = value->valuedouble;
    }
    for (const cJSON *item = value ? value->child : NULL; item; item = item->next) {
        *numbers++ = item->valuedouble;
    }
}

double *list_to_numbers(Plan *plan, const cJSON *value, int64_t *count, Error *error) {
    *count = list_length(value);
    double *numbers = plan_allocate(plan, *count, sizeof *numbers, error);
    list_read(numbers ? value : NULL, numbers);
    return numbers;
}
