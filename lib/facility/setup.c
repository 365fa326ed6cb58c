#include "lib/facility/setup.h"

#include <math.h>
#include <stdlib.h>

#define NEARLY_SQUARE 1e-3

static const Unit KILOELECTRONVOLTS[] = {{"keV", 1}, {"eV", 1e-3}, {0}};

typedef struct {
    const char *place;
    const char *upright;   // For a pixel's width, this is the place of its height.
    const char *usual;     // the unit, if the writer is known to leave it out
    const char *attribute; // If this is set, the value is the text in that attribute of the place.
} Place;

// The best place comes first, so that the frames' own NeXus entry goes before absolute places.
static const Place PIXEL_PLACES[] = {
    {"sample/x_pixel_size", .upright = "sample/y_pixel_size"},
    {"./x_pixel_size", .upright = "./y_pixel_size"},
    {"instrument/detector/x_pixel_size", .upright = "instrument/detector/y_pixel_size"},
    {.place = "/measurement/instrument/detection_system/objective/resolution"},
    {.place = "/measurement/instrument/objective/resolution"},
    {"/measurement/instrument/detector/actual_pixel_size_x",
     .upright = "/measurement/instrument/detector/actual_pixel_size_y"},
    {"/measurement/instrument/detector/x_actual_pixel_size",
     .upright = "/measurement/instrument/detector/y_actual_pixel_size"},
    {"./.", .usual = "mm", .attribute = "pxsize"}, // the old layout of the ALS
    {0},
};
static const Place ENERGY_PLACES[] = {
    {.place = "instrument/beam/incident_energy"},
    {.place = "beam/incident_energy"},
    {.place = "sample/beam/incident_energy"},
    {.place = "instrument/monochromator/energy"},
    {.place = "/measurement/instrument/monochromator/energy"},
    {"./.", .usual = "eV", .attribute = "senergy"},
    {0},
};
static const Place DISTANCE_PLACES[] = {
    {.place = "sample/propagation_distance"},
    {.place = "./distance"},
    {.place = "instrument/detector/distance"},
    {.place = "/measurement/instrument/sample/detector_distance"},
    {"/measurement/instrument/sample_motor_stack/detector_distance", .usual = "mm"},
    {.place = "/measurement/instrument/detector/distance"},
    {0},
};

typedef struct {
    const Place *places;
    const Unit *units;
    double least, most;
} Quantity;

static const Quantity PIXEL_SIZE = {PIXEL_PLACES, MICROMETRES, 1e-4, 1e4};
static const Quantity ENERGY = {ENERGY_PLACES, KILOELECTRONVOLTS, 0.1, 1e4};
static const Quantity DISTANCE = {DISTANCE_PLACES, MICROMETRES, 1, 1e9};

// Without the digits that float32 adds to a number such as 0.65.
static double rounded(double value) {
    return strtod(short_text("%.6g", value).text, NULL);
}

static double read_attribute(const ScanFile *file, const Place *at) {
    const DatasetName name = stated_name(file, at->place);
    return file->frames ? strtod(catalog_text(file->frames, name.text, at->attribute).text, NULL)
                        : NAN;
}

static double read_plausible(const ScanFile *file, const Quantity *quantity, const Place *at) {
    const char *usual = at->usual ? at->usual : "";
    const double value = at->attribute
                             ? read_attribute(file, at) * unit_factor(quantity->units, usual)
                             : stated_number(file, at->place, quantity->units, usual);
    return value >= quantity->least && value <= quantity->most ? value : NAN;
}

static double read_quantity(const ScanFile *file, const Quantity *quantity) {
    double value = NAN;
    for (const Place *at = quantity->places; at->place && isnan(value); at++) {
        value = read_plausible(file, quantity, at);
    }
    return value;
}

// Both sides must come from one place, since only some places include the magnification.
static double read_aspect(const ScanFile *file) {
    double aspect = NAN;
    for (const Place *at = PIXEL_PLACES; at->place && isnan(aspect); at++) {
        if (at->upright) {
            aspect = read_plausible(file, &PIXEL_SIZE, &(Place){.place = at->upright}) /
                     read_plausible(file, &PIXEL_SIZE, at);
        }
    }
    return fabs(aspect - 1) > NEARLY_SQUARE ? rounded(aspect) : 1;
}

static ScanSetup setup_of_facility(const ScanFile *file) {
    return (ScanSetup){read_quantity(file, &PIXEL_SIZE), rounded(read_quantity(file, &ENERGY)),
                       rounded(read_quantity(file, &DISTANCE) / 1000), read_aspect(file),
                       .center_row = NAN};
}

static ScanSetup setup_of_scanner(const ScannerRecord *scanner) {
    const double pixel = scanner->pixel_um;
    const double aspect = scanner->pixel_aspect;
    return (ScanSetup){.pixel_size_um =
                           pixel >= PIXEL_SIZE.least && pixel <= PIXEL_SIZE.most ? pixel : NAN,
                       .energy_kev = NAN,
                       .distance_mm = NAN,
                       .pixel_aspect = fabs(aspect - 1) > NEARLY_SQUARE ? rounded(aspect) : 1,
                       .cone = {.source_axis_mm = scanner->source_axis_mm,
                                .source_detector_mm = scanner->source_detector_mm},
                       .center_row = scanner->center_row};
}

ScanSetup scan_setup_read(const ScanFile *file) {
    const ScannerRecord *scanner = stated_by_scanner(file);
    ScanSetup setup = scanner ? setup_of_scanner(scanner) : setup_of_facility(file);
    if (is_transposed(file)) {
        setup.pixel_size_um *= setup.pixel_aspect;
        setup.pixel_aspect = rounded(1 / setup.pixel_aspect);
        setup.center_row = NAN; // The stated row has become a column.
    }
    Cone *cone = &setup.cone;
    if (cone->source_axis_mm > 0) {
        cone->pixel_mm =
            rounded(setup.pixel_size_um / 1000 * cone->source_detector_mm / cone->source_axis_mm);
    }
    setup.pixel_size_um = rounded(setup.pixel_size_um);
    return setup;
}
