// What became of each scan of a batch, in columns.
//
// A scan is an object with its `name`, `input`, `output`, `request` and `state`, and with the other
// members of its job's record once it has one.
#pragma once

#include "lib/json/json.h"

#include <stdio.h>

typedef enum {
    COLUMN_NAME,
    COLUMN_STATE,
    COLUMN_CENTER,
    COLUMN_CONFIDENCE,
    COLUMN_SECONDS,
    COLUMN_CORRECTIONS,
    COLUMN_WARNINGS,
    COLUMN_ERROR,
    COLUMN_INPUT,
    COLUMN_OUTPUT,
    COLUMN_COUNT,
} Column;

extern const char *const COLUMN_NAMES[COLUMN_COUNT];

typedef struct {
    char text[16384];
} Cell;

static inline bool column_is_number(Column column) {
    return column >= COLUMN_CENTER && column <= COLUMN_SECONDS;
}

Cell table_cell(const cJSON *scan, Column column);
// Prints a line for each scan, and under it its warnings and its error.
void table_print(const cJSON *scans);
