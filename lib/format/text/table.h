// Numbers in text, as people and spreadsheets save them: separated by commas, semicolons, tabs or
// spaces, with decimal points or decimal commas, under any lines of title. In a table with
// headings, words become NaN.
#pragma once

#include "lib/base/error.h"

#include <stdint.h>

#define MOST_COLUMN_NAMES 32

typedef char ColumnName[64];

typedef struct {
    int64_t rows, columns;
    float *values;
    int name_count; // the fields of the last line before the numbers; 0 if they are not names
    ColumnName names[MOST_COLUMN_NAMES];
    ColumnName unit; // that of a single column, if it is stated apart from the name
} NumberTable;

// Parses UTF-8, which it overwrites. A text without a line of numbers gives no rows. free() the
// values whether or not this succeeds.
// Of an untidy table, this gives only the column `wanted`, or if that is NULL, that of the angles.
bool number_table_parse(char *text, const char *wanted, NumberTable *table, Error *error);
