// The input is an op's name, a space, and the body of a request.

#include "tests/fuzz/fuzz.h"

#include "server/ops/table.h"
#include "server/params/types.h"

// As a client gets it.
static cJSON *sent(const cJSON *value) {
    Error error;
    char *text = json_print(value);
    REQUIRE(text);
    cJSON *received = json_parse(text, strlen(text), &error);
    REQUIRE(received);
    free(text);
    return received;
}

static void check_refusal(const Error *error) {
    require_refusal(error);
    cJSON *reply = json_error(error);
    cJSON *received = sent(reply);
    REQUIRE(error_code_named(json_text(received, "code")) == error->code);
    cJSON_Delete(received);
    cJSON_Delete(reply);
}

static void check_value(const Param *param, const cJSON *given, const cJSON *complete) {
    const cJSON *own = json_get(given, param->name);
    const cJSON *value = json_get(complete, param->name);
    REQUIRE(!value == (!own && !param->fallback && !param->required));
    REQUIRE(!own || cJSON_Compare(own, value, true));
    if (param->type == &INTEGER_TYPE) {
        const int64_t integer = param_integer(complete, param->name, INT64_MAX);
        REQUIRE(value ? (double)integer == value->valuedouble : integer == INT64_MAX);
    } else if (param->type == &CHOICE_TYPE) {
        REQUIRE(!value == (param_choice(complete, param->name, param->choices) < 0));
    }
}

// A job shows its completed parameters, and a client may send them again.
static void check_completed(const Op *op, const cJSON *given) {
    cJSON *complete = params_complete(&op->params, given);
    int count = 0;
    for (const Param *param = NULL; (param = params_at(&op->params, count)); count++) {
        check_value(param, given, complete);
    }
    REQUIRE(cJSON_GetArraySize(complete) == count);
    cJSON *received = sent(complete);
    Error error;
    REQUIRE(params_check(&op->params, received, op->name, &error));
    cJSON_Delete(received);
    cJSON_Delete(complete);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *space = memchr(data, ' ', size);
    const size_t name_length = space ? (size_t)(space - data) : size;
    char *name = text_of(data, name_length);
    Error error = {0};
    const Op *op = op_find(name, &error);
    cJSON *given =
        op ? json_parse((const char *)data + name_length, size - name_length, &error) : NULL;
    if (given && params_check(&op->params, given, op->name, &error)) {
        check_completed(op, given);
    } else {
        check_refusal(&error);
    }
    cJSON_Delete(given);
    free(name);
    return 0;
}
