// The plain parameter types, and the parts from which others are made.
#pragma once

#include "lib/base/numbers.h"
#include "server/params/params.h"

extern const ParamType BOOLEAN_TYPE, INTEGER_TYPE, NUMBER_TYPE, TEXT_TYPE, CHOICE_TYPE;
extern const ParamType NUMBER_OR_AUTO_TYPE;
extern const ParamType SIZE_TYPE;           // n or [ny, nx]
extern const ParamType SIZE_OR_VOLUME_TYPE; // or [nz, ny, nx]
extern const ParamType SHAPE_TYPE;          // two or three lengths

// Always false. `wanted` completes "... must be ".
bool refuse_value(const Param *param, const cJSON *value, const char *wanted, Error *error);
// A list of `fewest` to `most` items, each of `type` and within the parameter's bounds.
bool check_list(const Param *param, const cJSON *value, const ParamType *type, int fewest, int most,
                Error *error);
cJSON *list_schema(cJSON *items, int fewest, int most);
// Takes over `count` schemas.
cJSON *any_of_schema(int count, cJSON *const schemas[]);
#define ANY_OF(...) any_of_schema(COUNT_OF(((cJSON *[]){__VA_ARGS__})), (cJSON *[]){__VA_ARGS__})

// From a checked SIZE_TYPE or SHAPE_TYPE; n gives (n, n).
Shape shape_of_value(const cJSON *value);
