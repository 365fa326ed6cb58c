#include "lib/format/series/headers.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/format/series/names.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_TRAVEL 1.0 // of an angle that turns, in degrees or radians
#define SAME_MOTION 0.02 // of the travel; a motor's target and its encoder differ by less

enum { NO_ROLE, ANGLE, EXPOSURE, DOSE };

static const char ANGLE_WORDS[] = " angle theta omega phi rot rotation rotangle rotang srot somega "
                                  "mrsrot hrsrot sry ry tomo ";
// These are whole names, in lower case and without separators. Earlier ones are preferred. The
// doses from "expavg" on are currents.
static const char EXPOSURE_NAMES[] = " exposure exptime exposuretime counttime ";
static const char DOSE_NAMES[] =
    " dose monitor pcharge protoncharge expavg beamcurrent ringcurrent srcur ";

// The position of the key's last part in the list, or 0.
static int rank_among(const char *key, const char *list) {
    const char *slash = strrchr(key, '/');
    ShortText word = {" "};
    for (const char *at = slash ? slash : key; *at; at++) {
        if (isalnum((unsigned char)*at)) {
            text_append(word.text, sizeof word.text, "%c", tolower((unsigned char)*at));
        }
    }
    text_append(word.text, sizeof word.text, " ");
    const char *found = word.text[1] != ' ' ? strstr(list, word.text) : NULL;
    return found ? (int)(found - list) + 1 : 0;
}

static double unit_in_degrees(const char *text) {
    return name_has_word(text, " deg degs degree degrees ") ? 1
           : name_has_word(text, " rad radian radians ")    ? 180 / M_PI
                                                            : 0;
}

static HeaderKey classify(const char *name, const char *unit, const char *remark) {
    const int exposure = rank_among(name, EXPOSURE_NAMES);
    const int dose = rank_among(name, DOSE_NAMES);
    HeaderKey key = {.rank = exposure + dose, .to_degrees = unit_in_degrees(unit)};
    key.to_degrees = key.to_degrees > 0 ? key.to_degrees : unit_in_degrees(remark);
    key.role = exposure                                                        ? EXPOSURE
               : dose                                                          ? DOSE
               : name_has_word(name, " temp temperature ")                     ? NO_ROLE
               : unit_in_degrees(unit) > 0 || name_has_word(name, ANGLE_WORDS) ? ANGLE
                                                                               : NO_ROLE;
    text_append(key.name, sizeof key.name, "%s", name);
    return key;
}

static void append_value(HeaderKey *key, double value) {
    if (key->count == key->capacity) {
        double *values = reallocarray(key->values, (size_t)(2 * key->count + 16), sizeof *values);
        key->values = values ? values : key->values;
        key->capacity = values ? 2 * key->count + 16 : key->capacity;
    }
    if (key->count < key->capacity) {
        key->values[key->count++] = value;
    }
}

// NICOS writes its values as Python shows bytes: b'12.5 deg'. A program may write its locale's
// decimal comma, and FITS allows Fortran's exponent: 1.25D+01.
static ShortText in_plain_notation(const char *value) {
    value += text_starts_with(value, "b'");
    ShortText plain = short_text("%s", value + strspn(value, "' "));
    char *at = plain.text + strspn(plain.text, "+-0123456789");
    if (*at == ',') {
        *at = '.';
    }
    at += strspn(at, ".0123456789");
    if (tolower((unsigned char)at[0]) == 'd' && strspn(at + 1, "+-0123456789") > 0) {
        *at = 'e';
    }
    return plain;
}

void headers_note(HeaderValues *headers, int64_t page, const char *key, const char *value,
                  const char *remark) {
    const ShortText plain = in_plain_notation(value);
    char *unit = NULL;
    const double number = strtod(plain.text, &unit);
    if (unit == plain.text || !isfinite(number)) {
        return;
    }
    if (page == 0 && headers->count < MOST_HEADER_KEYS) {
        headers->keys[headers->count] = classify(key, unit, remark);
        headers->count += headers->keys[headers->count].role != NO_ROLE;
    }
    for (HeaderKey *known = headers->keys; known < headers->keys + headers->count; known++) {
        if (known->count == page && strcmp(known->name, key) == 0) {
            append_value(known, number);
            return;
        }
    }
}

static double angle_at(const HeaderKey *key, int64_t page) {
    return key->values[page] * (key->to_degrees > 0 ? key->to_degrees : 1);
}

// The range of the key's values, less the other's if that is not NULL.
static double travel_of(const HeaderKey *key, const HeaderKey *other) {
    double least = INFINITY;
    double most = -INFINITY;
    for (int64_t page = 0; page < key->count; page++) {
        const double value = angle_at(key, page) - (other ? angle_at(other, page) : 0);
        least = fmin(least, value);
        most = fmax(most, value);
    }
    return most - least;
}

// `rival` may be NULL.
static const HeaderKey *find_turning(const HeaderValues *headers, int64_t pages,
                                     const HeaderKey *rival) {
    const HeaderKey *best = NULL;
    const double least = rival ? travel_of(rival, NULL) / 2 : LEAST_TRAVEL;
    for (const HeaderKey *key = headers->keys; key < headers->keys + headers->count; key++) {
        if (key->role == ANGLE && key->count == pages && travel_of(key, NULL) >= least &&
            (!rival || travel_of(key, rival) > 2 * SAME_MOTION * least) &&
            (!best || travel_of(key, NULL) > (1 + SAME_MOTION) * travel_of(best, NULL))) {
            best = key;
        }
    }
    return best;
}

static const HeaderKey *find_preferred(const HeaderValues *headers, int64_t pages, int role) {
    const HeaderKey *best = NULL;
    for (const HeaderKey *key = headers->keys; key < headers->keys + headers->count; key++) {
        if (key->role == role && key->count == pages && (!best || key->rank < best->rank)) {
            best = key;
        }
    }
    return best;
}

static bool copy_values(const HeaderKey *key, double **list, Error *error) {
    *list = key ? allocate(key->count, sizeof **list, error) : NULL;
    for (int64_t page = 0; *list && page < key->count; page++) {
        (*list)[page] = key->role == ANGLE ? angle_at(key, page) : key->values[page];
    }
    return !key || *list;
}

bool headers_interpret(const HeaderValues *headers, int64_t pages, ScannerRecord *record,
                       char *doubt, size_t doubt_size, Error *error) {
    *record = scanner_record_empty();
    if (pages > MOST_SCANNER_VIEWS) {
        return true;
    }
    const HeaderKey *angle = find_turning(headers, pages, NULL);
    const HeaderKey *rival = angle ? find_turning(headers, pages, angle) : NULL;
    if (rival) {
        text_append(doubt, doubt_size,
                    "%sBoth \"%s\" and \"%s\" in the headers could be the angle.",
                    doubt[0] ? " " : "", angle->name, rival->name);
    }
    const HeaderKey *dose = find_preferred(headers, pages, DOSE);
    record->has_currents = dose && dose->rank >= rank_among("expavg", DOSE_NAMES);
    record->count = pages;
    record->is_of_headers = true;
    record->lacks_angle_unit = angle && angle->to_degrees == 0;
    return copy_values(rival ? NULL : angle, &record->degrees, error) &&
           copy_values(find_preferred(headers, pages, EXPOSURE), &record->seconds, error) &&
           copy_values(dose, &record->doses, error);
}

void headers_release(HeaderValues *headers) {
    for (int i = 0; i < headers->count; i++) {
        free(headers->keys[i].values);
    }
}
