#include "lib/format/scanner/header.h"

#include "lib/format/scanner/record.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static ShortText trimmed(const char *start, const char *end) {
    while (start < end && strchr(" \t", *start)) {
        start++;
    }
    while (end > start && strchr(" \t", end[-1])) {
        end--;
    }
    return short_text("%.*s", (int)(end - start), start);
}

ShortText header_text(const Header *header, const char *section, const char *key) {
    const ShortText title = short_text("[%s]", section);
    const char *line = header->text;
    line += text_starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    bool is_in_section = false;
    while (*line) {
        const char *end = line + strcspn(line, "\r\n");
        const char *equals = line + strcspn(line, "=\r\n");
        const ShortText name = trimmed(line, equals);
        if (name.text[0] == '[') {
            is_in_section = strcasecmp(name.text, title.text) == 0;
        } else if (is_in_section && equals < end && strcasecmp(name.text, key) == 0) {
            return trimmed(equals + 1, end);
        }
        line = end + strspn(end, "\r\n");
    }
    return (ShortText){""};
}

bool header_says(const Header *header, const char *section, const char *key, const char *word) {
    return strcasecmp(header_text(header, section, key).text, word) == 0;
}

double number_with_any_mark(ShortText text) {
    char *comma = strchr(text.text, ',');
    if (comma) {
        *comma = '.';
    }
    double value = NAN;
    return parse_finite(text.text, &value) ? value : NAN;
}

double header_number(const Header *header, const char *section, const char *key) {
    return number_with_any_mark(header_text(header, section, key));
}

static bool refuse_value(const Header *header, const char *section, const char *key,
                         const char *wanted, Error *error) {
    const ShortText text = header_text(header, section, key);
    return text.text[0] ? FAIL(error, ERROR_INVALID_VALUE, "%.300s has %s=%.40s, which is not %s.",
                               header->path, key, text.text, wanted)
                        : FAIL(error, ERROR_UNREADABLE_FILE, "%.300s states no \"%s\" under [%s].",
                               header->path, key, section);
}

bool header_positive(const Header *header, const char *section, const char *key, double *value,
                     Error *error) {
    *value = header_number(header, section, key);
    return *value > 0 || refuse_value(header, section, key, "a positive number", error);
}

bool header_count(const Header *header, const char *section, const char *key, int64_t *count,
                  Error *error) {
    const double value = header_number(header, section, key);
    const bool is_count = value >= 1 && value <= MOST_SCANNER_VIEWS && value == floor(value);
    *count = is_count ? (int64_t)value : 0;
    return is_count || refuse_value(header, section, key, "a possible count", error);
}

bool header_refuse_kind(const Header *header, const char *section, const char *key,
                        const char *kind, Error *error) {
    return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                "%.300s describes %s (%s=%.40s under [%s]), whose geometry tomod cannot take from "
                "the header.",
                header->path, kind, key, header_text(header, section, key).text, section);
}
