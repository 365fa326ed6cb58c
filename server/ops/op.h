// The op table. To add an op, define an Op in a file of its own and list it in op.c.
#pragma once

#include "server/params/params.h"

typedef struct Call Call;

typedef struct {
    const char *name;
    const char *summary;
    const char *gives; // the output and the members of the result
    ParamSet params;
    bool (*run)(Call *call, Error *error);
    const char *made_up_ending; // if set, an output that is left out is a file, not an array
    bool only_describes;        // its inputs, so that they may be of any size
    bool reads_raw;             // It takes the numbers in files as they are stored.
} Op;

// In order, from 0; NULL past the last.
const Op *op_at(int index);
const Op *op_find(const char *name, Error *error);
cJSON *op_describe(const Op *op);
// {"ops": [...]}
cJSON *ops_describe(void);
