// The pixel size, energy and distance in a scan's file. Facilities leave placeholders such as NaN,
// 0 or a unit of "undefined", and keep look-alikes, such as the storage ring's energy and the
// camera's pixel before magnification. So only known places count, with a unit and a sane value.

#include "lib/io/scan_layout.h"

#include "lib/base/numbers.h"
#include "lib/io/hdf5_dataset.h"
#include "lib/io/nexus.h"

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
    const Unit *units;
    double least, most;
    // The best first. Absolute for Data Exchange; else under the entry, or with "./" the detector.
    const char *places[9];
} Quantity;

static const Quantity PIXEL_SIZE = {
    MICROMETRES,
    1e-4,
    1e4,
    {"sample/x_pixel_size", "./x_pixel_size", "instrument/detector/x_pixel_size",
     "/measurement/instrument/detection_system/objective/resolution",
     "/measurement/instrument/objective/resolution",
     "/measurement/instrument/detector/actual_pixel_size_x",
     "/measurement/instrument/detector/x_actual_pixel_size"}};
static const Quantity ENERGY = {KILOELECTRONVOLTS,
                                0.1,
                                1e4,
                                {"instrument/beam/incident_energy", "beam/incident_energy",
                                 "sample/beam/incident_energy", "instrument/monochromator/energy",
                                 "/measurement/instrument/monochromator/energy"}};
static const Quantity DISTANCE = {MICROMETRES,
                                  1,
                                  1e9,
                                  {"sample/propagation_distance", "./distance",
                                   "instrument/detector/distance",
                                   "/measurement/instrument/sample/detector_distance",
                                   "/measurement/instrument/detector/distance"}};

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
static double read_place(const FileArray *frames, const DataRoots *roots, const char *dataset,
                         const Unit *units) {
    Error unused;
    Stamps reached = {0};
    const bool is_there =
        frames->hdf5 && hdf5_has_link(&(Hdf5Trail){roots, &reached}, frames->hdf5->file, dataset);
    stamps_clear(&reached);
    FileArray *file = is_there ? file_array_open(roots, frames->path.text, dataset, &unused) : NULL;
    const int64_t count = file ? shape_count(&file->shape) : 0;
    double *values = count > 0 && count < MIB ? file_array_read_numbers(file, &unused) : NULL;
    const double value = values ? values[0] * factor_of(units, file->units) : NAN;
    free(values);
    file_array_close(file);
    return value;
}

// Without the digits that float32 adds to a number such as 0.65.
static double rounded(double value) {
    char text[32];
    snprintf(text, sizeof text, "%.6g", value);
    return strtod(text, NULL);
}

static double read_quantity(const FileArray *frames, const char *detector, const DataRoots *roots,
                            const Quantity *quantity) {
    for (const char *const *place = quantity->places; *place; place++) {
        const DatasetName name =
            **place == '.' ? dataset_beside(detector, *place + 2)
                           : dataset_under(**place == '/' ? "" : nexus_entry_of(detector).text,
                                           *place + (**place == '/'));
        const double value = read_place(frames, roots, name.text, quantity->units);
        if (value >= quantity->least && value <= quantity->most) {
            return value;
        }
    }
    return NAN;
}

ScanSetup scan_setup_read(const FileArray *frames, const ScanLayout *layout,
                          const DataRoots *roots) {
    const bool key_is_in_detector = strstr(layout->image_key, "/instrument/") != NULL;
    const char *detector = key_is_in_detector ? layout->image_key : frames->dataset;
    return (ScanSetup){rounded(read_quantity(frames, detector, roots, &PIXEL_SIZE)),
                       rounded(read_quantity(frames, detector, roots, &ENERGY)),
                       rounded(read_quantity(frames, detector, roots, &DISTANCE) / 1000)};
}
