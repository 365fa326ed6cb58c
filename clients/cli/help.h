// What tomo says of itself and of the ops: to people, and to a shell that completes words.
#pragma once

#include "clients/common/options.h"
#include "lib/json/json.h"

void help_general(void);
void help_ops(const cJSON *ops);
void help_op(const cJSON *op);
// A line for each word that can follow: no words, an op, or an op and a flag.
void help_completions(const cJSON *ops, Words words);
