#include "lib/facility/angle_units.h"

#include "lib/base/numbers.h"
#include "lib/format/text/words.h"

#include <math.h>
#include <string.h>
#include <strings.h>

const char *const ANGLE_UNITS[] = {"deg",  "rad",    "mdeg",   "mrad", "urad",
                                   "turn", "arcmin", "arcsec", "gon",  NULL};

static const struct {
    double half_turn;
    const char *names[7]; // besides that in ANGLE_UNITS
} UNITS[] = {
    [UNIT_DEGREES] = {180, {"degree", "\u00b0", "\xb0", "\u00ba", "arcdeg", "arcdegree"}},
    [UNIT_RADIANS] = {M_PI, {"radian"}},
    [UNIT_MILLIDEGREES] = {180e3, {"millidegree", "millideg", "m\u00b0"}},
    [UNIT_MILLIRADIANS] = {M_PI * 1e3, {"milliradian", "millirad"}},
    [UNIT_MICRORADIANS] = {M_PI * 1e6, {"microradian", "microrad", "\u00b5rad", "\u03bcrad"}},
    [UNIT_TURNS] = {0.5, {"rev", "revolution", "cycle"}},
    [UNIT_ARCMINUTES] = {180 * 60, {"arcminute", "'", "\u2032"}},
    [UNIT_ARCSECONDS] = {180 * 3600, {"arcsecond", "\"", "\u2033"}},
    // "grad" is left out, because it is also German for degrees.
    [UNIT_GONS] = {200, {"gradian"}},
};

static bool is_spelling(const char *text, const char *name) {
    const size_t length = strlen(name);
    return strncasecmp(text, name, length) == 0 &&
           (!text[length] || strcasecmp(text + length, "s") == 0);
}

AngleUnit angle_unit_named(const char *name) {
    ShortText bare = {""};
    for (const char *at = name; *at; at++) {
        if (!strchr(" _-.()[]", *at)) {
            text_append(bare.text, sizeof bare.text, "%c", *at);
        }
    }
    for (int unit = 0; ANGLE_UNITS[unit]; unit++) {
        bool is_it = is_spelling(bare.text, ANGLE_UNITS[unit]);
        for (const char *const *other = UNITS[unit].names; *other; other++) {
            is_it = is_it || is_spelling(bare.text, *other);
        }
        if (is_it) {
            return (AngleUnit)unit;
        }
    }
    return UNIT_UNKNOWN;
}

double half_turn_in(AngleUnit unit) {
    return UNITS[unit].half_turn;
}

// A heading such as "Angle (mrad)" ends in its unit.
static AngleUnit unit_in_heading(const char *heading) {
    for (size_t i = 0; heading[i]; i++) {
        const bool starts_word = i == 0 || strchr(" _([/", heading[i - 1]);
        if (starts_word && angle_unit_named(heading + i) != UNIT_UNKNOWN) {
            return angle_unit_named(heading + i);
        }
    }
    return UNIT_UNKNOWN;
}

const char *angle_unit_stated(const Reader *angles) {
    // A table's column of frame numbers is in frames, and so is refused like any unknown unit.
    if (angles && strcmp(reader_info(angles)->format, "text") == 0 &&
        names_a_counter(reader_info(angles)->dataset)) {
        return reader_info(angles)->dataset;
    }
    static const char *const PLACEHOLDERS[] = {"undefined", "unknown", "none", "n/a", "NX_ANGLE"};
    const ReaderInfo *info = reader_info(angles);
    const AngleUnit headed = info->has_datasets ? UNIT_UNKNOWN : unit_in_heading(info->dataset);
    for (size_t i = 0; i < COUNT_OF(PLACEHOLDERS); i++) {
        if (strcasecmp(info->units, PLACEHOLDERS[i]) == 0) {
            return "";
        }
    }
    return headed == UNIT_UNKNOWN ? info->units : ANGLE_UNITS[headed];
}
