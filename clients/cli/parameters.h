// From an op's words on the command line to the body of its request.
#pragma once

#include "clients/common/options.h"
#include "lib/json/json.h"

// Gives a list with a body for each input, or with one if the op takes no "input". The caller
// deletes it. This also sets `overwrites` in the options.
cJSON *parameters_read(const cJSON *op, Words words, Options *options, Error *error);
// The parameter that words without a flag go to, or NULL.
const char *parameters_positional(const cJSON *op);
// The schema of what a flag such as --paganin.delta_beta sets, within that of the op; or NULL.
const cJSON *parameters_flag_schema(const cJSON *op, const cJSON *schema, const char *flag);

// Flags for members of the input and the output, such as --select for --input.select.
typedef struct {
    const char *name, *parent;
} Shorthand;
extern const Shorthand SHORTHANDS[]; // ended by a zeroed row
