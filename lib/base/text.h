// Strings for people: building messages, sizes such as "8G", and near misses of names.
#pragma once

#include "lib/base/error.h"

#include <stddef.h>
#include <stdint.h>

// Returned by value, so that it can stand in an argument list: format_bytes(n).text
typedef struct {
    char text[200];
} ShortText;

// Formats as printf does, cutting what does not fit.
ShortText short_text(const char *format, ...) PRINTF_LIKE(1);
// Appends to the string in `buffer`, cutting what does not fit.
void text_append(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3);
bool text_starts_with(const char *text, const char *start);
// Ignores case.
bool text_ends_with(const char *text, const char *ending);
// File names need not be UTF-8, but JSON must be. In JSON, each byte B that is not valid UTF-8
// therefore becomes the private-use character U+EF00 + B. free() the result; NULL without memory.
char *text_escape_bytes(const char *text);
// Undoes text_escape_bytes, in place.
void text_unescape_bytes(char *text);

// These parsers fail unless the whole text is the number.
bool parse_integer(const char *text, int64_t *value);
bool parse_finite(const char *text, double *value);
// "4096", "512M", "1.5G", "8GiB"; units are powers of 1024.
bool parse_bytes(const char *text, int64_t *bytes);
ShortText format_bytes(int64_t bytes);

// Start with {.typed = ...} and offer every valid name; `best` is then the nearest.
typedef struct {
    const char *typed;
    const char *best;
    int distance;
} NearestName;

void nearest_name_offer(NearestName *nearest, const char *candidate);
