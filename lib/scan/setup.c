#include "lib/scan/setup.h"

#include "lib/format/formats.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *name; // matched without regard to case or a plural's s
    double factor;
} Unit;

static const Unit MICROMETRES[] = {
    {"m", 1e6},
    {"meter", 1e6},
    {"metre", 1e6},
    {"cm", 1e4},
    {"mm", 1e3},
    {"millimeter", 1e3},
    {"millimetre", 1e3},
    {"um", 1},
    {"\u00b5m", 1},
    {"\u03bcm", 1},
    {"micron", 1},
    {"micrometer", 1},
    {"micrometre", 1},
    {"nm", 1e-3},
    {"nanometer", 1e-3},
    {"nanometre", 1e-3},
    {0},
};
static const Unit KILOELECTRONVOLTS[] = {{"keV", 1}, {"eV", 1e-3}, {0}};

typedef struct {
    size_t places; // the offset of its Places in a FacilityLayout
    const Unit *units;
    double least, most;
} Quantity;

static const Quantity PIXEL_SIZE = {offsetof(FacilityLayout, pixel_size), MICROMETRES, 1e-4, 1e4};
static const Quantity ENERGY = {offsetof(FacilityLayout, energy), KILOELECTRONVOLTS, 0.1, 1e4};
static const Quantity DISTANCE = {offsetof(FacilityLayout, distance), MICROMETRES, 1, 1e9};

static double factor_of(const Unit *units, const char *name) {
    for (const Unit *unit = units; unit->name; unit++) {
        const size_t length = strlen(unit->name);
        if (strncasecmp(name, unit->name, length) == 0 &&
            (!name[length] || (length > 3 && strcasecmp(name + length, "s") == 0))) {
            return unit->factor;
        }
    }
    return NAN;
}

// The first value, where there is one for each frame.
static double read_place(const Reader *frames, const DataRoots *roots, const char *dataset,
                         const Unit *units) {
    Error unused;
    Reader *reader = catalog_has(frames, dataset)
                         ? reader_open(roots, reader_info(frames)->path.text, dataset, &unused)
                         : NULL;
    const ReaderInfo *info = reader ? reader_info(reader) : NULL;
    double value = NAN;
    if (info && shape_count(&info->shape) > 0) {
        Box first = box_all(&info->shape);
        for (int axis = 0; axis < first.ndim; axis++) {
            first.ranges[axis].count = 1;
        }
        float element[2];
        if (reader_read(reader, &first, element, &unused)) {
            value = dtype_value(info->dtype, element, 0) * factor_of(units, info->units);
        }
    }
    reader_close(reader);
    return value;
}

// Without the digits that float32 adds to a number such as 0.65.
static double rounded(double value) {
    char text[32];
    snprintf(text, sizeof text, "%.6g", value);
    return strtod(text, NULL);
}

// A later row wins, so that the frames' own NeXus entry goes before absolute places.
static double read_quantity(const Reader *frames, const char *detector, const DataRoots *roots,
                            const Quantity *quantity) {
    double value = NAN;
    for (const FacilityLayout *layout = FACILITY_LAYOUTS; layout->name; layout++) {
        const char *const *place = (const char *const *)((const char *)layout + quantity->places);
        for (; *place; place++) {
            const double stated =
                read_place(frames, roots, place_from(detector, *place).text, quantity->units);
            if (stated >= quantity->least && stated <= quantity->most) {
                value = stated;
                break;
            }
        }
    }
    return value;
}

ScanSetup scan_setup_read(const Reader *frames, const ScanParts *parts, const DataRoots *roots) {
    if (!frames) {
        return (ScanSetup){NAN, NAN, NAN};
    }
    const bool key_is_in_detector = strstr(parts->image_key.text, "/instrument/") != NULL;
    const char *detector =
        key_is_in_detector ? parts->image_key.text : reader_info(frames)->dataset;
    return (ScanSetup){rounded(read_quantity(frames, detector, roots, &PIXEL_SIZE)),
                       rounded(read_quantity(frames, detector, roots, &ENERGY)),
                       rounded(read_quantity(frames, detector, roots, &DISTANCE) / 1000)};
}
