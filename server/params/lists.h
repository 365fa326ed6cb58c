// Parameter types for lists of numbers. The parameter's bounds hold for each number.
#pragma once

#include "lib/pipeline/plan.h"
#include "server/params/types.h"

#define LONGEST_LIST 100000

extern const ParamType NUMBERS_TYPE, INTEGERS_TYPE; // one, or a list
extern const ParamType TABLE_TYPE;                  // a list of numbers, or of lists of them

// Of a checked value or row, in which a lone number counts as a list of one. NULL has none.
int list_length(const cJSON *value);
void list_read(const cJSON *value, double *numbers);
// The same into memory that the plan owns.
double *list_to_numbers(Plan *plan, const cJSON *value, int64_t *count, Error *error);
