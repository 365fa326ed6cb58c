// Parameters are declared once, as rows. Checking, defaults and JSON Schema all come from the row.
#pragma once

#include "lib/json/json.h"

typedef struct Param Param;

typedef struct {
    const char *name;
    bool (*check)(const Param *param, const cJSON *value, Error *error);
    cJSON *(*schema)(const Param *param);
} ParamType;

// A table of them ends with a zeroed row.
struct Param {
    const char *name;
    const ParamType *type;
    const char *help;
    const char
        *fallback; // the default, as JSON; NULL where there is none or it depends on the data
    bool required;
    double least, most;         // of each number; no bounds where both are 0
    const char *const *choices; // ended by NULL
    const char *needs;          // a parameter without which this one has no meaning, or NULL
};

#define MOST_TABLES 20

// The parameters of one op, route or object. Unused tables are NULL.
typedef struct {
    const Param *tables[MOST_TABLES];
} ParamSet;

// The rows in order, from 0; NULL past the last.
const Param *params_at(const ParamSet *set, int index);
const Param *params_find(const ParamSet *set, const char *name);

// Checks an object's members strictly. `owner` names it in messages. A null counts as left out.
bool params_check(const ParamSet *set, const cJSON *given, const char *owner, Error *error);
// A new object with every parameter of the set: as given, else its default, else null.
cJSON *params_complete(const ParamSet *set, const cJSON *given);
cJSON *params_schema(const ParamSet *set);
cJSON *param_schema(const Param *param);

// Read from checked parameters; the last argument stands in for a null.
bool param_flag(const cJSON *params, const char *name, bool otherwise);
double param_number(const cJSON *params, const char *name, double otherwise);
int64_t param_integer(const cJSON *params, const char *name, int64_t otherwise);
// The value's index among `choices`; -1 for a null.
int param_choice(const cJSON *params, const char *name, const char *const *choices);
