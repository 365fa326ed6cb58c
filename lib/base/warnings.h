// Sentences that tell the user what was repaired or assumed.
#pragma once

#include "lib/base/error.h"

// Starts zeroed.
typedef struct {
    int count;
    char **sentences;
} Warnings;

// Ignores a sentence that is already in the list.
void warnings_add(Warnings *warnings, const char *format, ...) PRINTF_LIKE(2);
void warnings_clear(Warnings *warnings);
