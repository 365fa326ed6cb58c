// The text side of a FileArray: a list or a table of numbers, such as angles. For lib/io alone.
#pragma once

#include "lib/io/file_array.h"

// `column` names one to take, or is NULL: then it takes the one that is named like an angle, else
// all. One row or one column has one axis.
bool text_table_open(FileArray *file, const char *column, Error *error);
