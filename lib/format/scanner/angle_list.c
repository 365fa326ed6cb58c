#include "lib/format/scanner/angle_list.h"

#include "lib/base/numbers.h"
#include "lib/format/scanner/header.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define MARKS "\t:;"
#define LARGEST_ANGLE 1e6

// Each tab or semicolon ends one field, so that an empty column is not taken for the next one.
// Spaces are padding, and so is the colon after a number.
static ShortText next_field(const char **at) {
    const char *start = *at + strspn(*at, " ");
    const char *end = start + strcspn(start, MARKS " \r\n");
    *at = end + strspn(end, " :");
    *at += **at == '\t' || **at == ';';
    return short_text("%.*s", (int)(end - start), start);
}

static void forget_angles(ScannerRecord *record, int64_t highest) {
    for (int64_t i = 0; i < min64(highest, record->count); i++) {
        record->degrees[i] = NAN;
    }
}

bool angle_list_parse(const char *text, const char *path, ScannerRecord *record, Error *error) {
    int64_t highest = 0;
    int headings = 0;
    forget_angles(record, record->count);
    for (const char *at = text; *at; at += strcspn(at, "\r\n"), at += strspn(at, "\r\n")) {
        at += strspn(at, " \t");
        const ShortText first = next_field(&at);
        const ShortText second = next_field(&at);
        int64_t number = 0;
        if (parse_integer(first.text, &number)) {
            highest = max64(highest, number);
            if (number >= 1 && number <= record->count) {
                record->degrees[number - 1] = number_with_any_mark(second);
            }
        } else if (strcasestr(second.text, "angle") && headings++ == 0) {
            // Above this heading, _ctdata.txt has a line of numbers that are no angles.
            forget_angles(record, highest);
            highest = 0;
        }
    }
    for (int64_t i = 0; i < record->count; i++) {
        if (!(fabs(record->degrees[i]) <= LARGEST_ANGLE)) {
            return FAIL(error, ERROR_SHAPE_MISMATCH,
                        "%.300s has no angle for image %" PRId64 " of %" PRId64
                        ". Without that file, the header's even steps would be used.",
                        path, i + 1, record->count);
        }
    }
    return highest <= record->count + 1 ||
           FAIL(error, ERROR_SHAPE_MISMATCH,
                "%.300s lists %" PRId64 " images, and the header states %" PRId64 " projections.",
                path, highest, record->count);
}
