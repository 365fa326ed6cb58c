#include "lib/base/warnings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void warnings_add(Warnings *warnings, const char *format, ...) {
    char sentence[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    for (int i = 0; i < warnings->count; i++) {
        if (strcmp(warnings->sentences[i], sentence) == 0) {
            return;
        }
    }
    char **sentences =
        reallocarray(warnings->sentences, (size_t)warnings->count + 1, sizeof *sentences);
    if (sentences) {
        warnings->sentences = sentences;
        sentences[warnings->count] = strdup(sentence);
        warnings->count += sentences[warnings->count] != NULL;
    }
}

void warnings_clear(Warnings *warnings) {
    while (warnings->count > 0) {
        free(warnings->sentences[--warnings->count]);
    }
    free(warnings->sentences);
    warnings->sentences = NULL;
}
