// The units of angles, and the names that files give them.
#pragma once

#include "lib/format/reader.h"

typedef enum {
    UNIT_UNKNOWN = -1,
    UNIT_DEGREES,
    UNIT_RADIANS,
    UNIT_MILLIDEGREES,
    UNIT_MILLIRADIANS,
    UNIT_MICRORADIANS,
    UNIT_TURNS,
    UNIT_ARCMINUTES,
    UNIT_ARCSECONDS,
    UNIT_GONS,
} AngleUnit;

// These are in the order of AngleUnit, and end with NULL.
extern const char *const ANGLE_UNITS[];

AngleUnit angle_unit_named(const char *name);
// How many of a known unit make half a turn.
double half_turn_in(AngleUnit unit);
// The name of the unit of a list of angles. It is empty if the file has none, or a placeholder.
const char *angle_unit_stated(const Reader *angles);
