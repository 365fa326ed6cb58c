#include "lib/base/text.h"

#include "lib/base/numbers.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

ShortText short_text(const char *format, ...) {
    ShortText result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

void text_append(char *buffer, size_t size, const char *format, ...) {
    size_t used = strlen(buffer);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer + used, size - used, format, arguments);
    va_end(arguments);
}

bool text_starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

bool text_ends_with(const char *text, const char *ending) {
    size_t length = strlen(text);
    size_t wanted = strlen(ending);
    return length >= wanted && strcasecmp(text + length - wanted, ending) == 0;
}

// U+EF80 to U+EFFF are the bytes 0xEE, then 0xBE or 0xBF, then one more.
static bool is_escape(const unsigned char *at) {
    return at[0] == 0xEE && (at[1] | 1) == 0xBF && (at[2] & 0xC0) == 0x80;
}

char *text_escape_bytes(const char *text) {
    char *escaped = malloc(3 * strlen(text) + 1);
    unsigned char *to = (unsigned char *)escaped;
    for (const unsigned char *from = (const unsigned char *)text; escaped && *from;) {
        const int length = is_escape(from) ? -1 : u8_strmblen(from);
        const unsigned char escape[] = {0xEE, 0xBC | *from >> 6, 0x80 | (*from & 0x3F)};
        to = length > 0 ? mempcpy(to, from, (size_t)length) : mempcpy(to, escape, sizeof escape);
        from += length > 0 ? length : 1;
    }
    if (escaped) {
        *to = '\0';
    }
    return escaped;
}

void text_unescape_bytes(char *text) {
    unsigned char *to = (unsigned char *)text;
    for (const unsigned char *from = to; *from;) {
        const bool is_byte = is_escape(from);
        *to++ = (unsigned char)(is_byte ? from[1] << 6 | (from[2] & 0x3F) : *from);
        from += is_byte ? 3 : 1;
    }
    *to = '\0';
}

bool parse_integer(const char *text, int64_t *value) {
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end != text && !*end && errno == 0;
}

bool parse_finite(const char *text, double *value) {
    char *end = NULL;
    *value = strtod(text, &end);
    return end != text && !*end && isfinite(*value);
}

bool parse_bytes(const char *text, int64_t *bytes) {
    static const char UNITS[] = "KMGT";
    char *end = NULL;
    double value = strtod(text, &end);
    if (end == text) {
        return false;
    }
    end += strspn(end, " ");
    const char *unit = *end ? strchr(UNITS, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        value = ldexp(value, 10 * (int)(unit - UNITS + 1));
        end += end[1] == 'i' ? 2 : 1;
    }
    end += *end == 'B';
    if (*end || !(value >= 0 && value < 0x1p60)) {
        return false;
    }
    *bytes = (int64_t)value;
    return true;
}

ShortText format_bytes(int64_t bytes) {
    static const char *const UNITS[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;
    while (value >= 1024 && unit + 1 < COUNT_OF(UNITS)) {
        value /= 1024;
        unit++;
    }
    return short_text("%.4g %s", value, UNITS[unit]);
}

// The number of edits from one name to the other, ignoring case. Swapping two neighbours is one.
static int edit_distance(const char *a, const char *b) {
    enum { LONGEST = 40 };
    int rows = (int)strnlen(a, LONGEST);
    int columns = (int)strnlen(b, LONGEST);
    int cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            int64_t best =
                min64(cost[i - 1][j - 1] + differs, min64(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                best = min64(best, cost[i - 2][j - 2] + 1);
            }
            cost[i][j] = (int)best;
        }
    }
    return cost[rows][columns];
}

void nearest_name_offer(NearestName *nearest, const char *candidate) {
    int distance = edit_distance(nearest->typed, candidate);
    // A name that contains the other is a near miss: "rotation_center" for "center".
    if (strlen(nearest->typed) > 2 &&
        (strcasestr(nearest->typed, candidate) || strcasestr(candidate, nearest->typed))) {
        distance = (int)min64(distance, 2);
    }
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
