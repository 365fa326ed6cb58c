// Printing text that may come from a file, without control characters.
#pragma once

#include "lib/base/error.h"

#include <stdio.h>

void put_printable(FILE *stream, const char *given, bool is_json);
void put_text(FILE *stream, const char *text);
void report_warning(const char *format, ...) PRINTF_LIKE(1);
