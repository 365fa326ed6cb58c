#include "lib/format/text/words.h"

#include "lib/base/numbers.h"
#include "lib/base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool has_word(const char *text, const char *start) {
    for (const char *at = text; (at = strcasestr(at, start)); at++) {
        if (at == text || !isalpha((unsigned char)at[-1])) {
            return true;
        }
    }
    return false;
}

bool is_in_degrees(const char *name) {
    static const char *const OF_TEMPERATURE[] = {"\u00b0C", "\u00b0F", "\u00b0K", "\u00b0 C",
                                                 "degC",    "deg C",   "deg_C",   "degF",
                                                 "celsius", "temp"};
    for (size_t i = 0; i < COUNT_OF(OF_TEMPERATURE); i++) {
        if (strcasestr(name, OF_TEMPERATURE[i])) {
            return false;
        }
    }
    return has_word(name, "deg") || strstr(name, "\u00b0");
}

bool is_in_radians(const char *name) {
    return has_word(name, "rad") && !has_word(name, "radio");
}

bool names_an_angle(const char *name) {
    return strcasestr(name, "angle") || strcasestr(name, "winkel") || has_word(name, "theta") ||
           has_word(name, "omega") || has_word(name, "rot") || is_in_degrees(name);
}

bool names_a_counter(const char *name) {
    static const char *const COUNTERS[] = {"frame", "index", "image",     "number",
                                           "nr",    "view",  "projection"};
    for (size_t i = 0; i < COUNT_OF(COUNTERS); i++) {
        if (strcasecmp(name, COUNTERS[i]) == 0) {
            return true;
        }
    }
    return false;
}

bool looks_like_unit(const char *text) {
    const char *word = text + strspn(text, "[( mu");
    word += text_starts_with(word, "\u00b5") ? strlen("\u00b5") : 0;
    return strlen(word) <= strlen("degrees]") && !strpbrk(word, "=:") &&
           (is_in_degrees(word) || is_in_radians(word));
}
