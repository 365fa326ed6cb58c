// The op table. To add an op, define an Op in a file of its own and list it in table.c.
#pragma once

#include "server/engine/call.h"

// In order, from 0; NULL past the last.
const Op *op_at(int index);
const Op *op_find(const char *name, Error *error);
cJSON *op_describe(const Op *op);
// {"ops": [...]}
cJSON *ops_describe(void);
