// The limits on what clients may bring. Each is the setting max-NAME or NAME.
#pragma once

#include "lib/array/dtype.h"
#include "lib/array/shape.h"

typedef struct {
    int64_t body, upload; // bytes; an upload of 0 leaves it to the memory budgets
    int64_t json_depth, json_values;
    int64_t axes, array, unwritten; // the last two in bytes
    int64_t expression;             // characters
    int64_t queue, history, connections, idle_seconds, lag_seconds, stall_seconds;
    int64_t parser_seconds, parser_memory;
} Limits;

bool limits_check_body(const Limits *limits, int64_t bytes, Error *error);
bool limits_check_upload(const Limits *limits, int64_t bytes, Error *error);
bool limits_check_json(const Limits *limits, const char *text, size_t length, Error *error);
bool limits_check_array(const Limits *limits, DType dtype, const Shape *shape, Error *error);
// `selected` is the bytes selected from a dataset, and `written` is how many of them were written.
bool limits_check_unwritten(const Limits *limits, int64_t selected, int64_t written, Error *error);
bool limits_check_expression(const Limits *limits, const char *text, Error *error);
