#include "lib/facility/acquisition.h"

#include "lib/base/numbers.h"
#include "lib/facility/angle_units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define APS_PROCESS "/process/acquisition/"
#define APS_DETECTOR "/measurement/instrument/detector/"
#define SLIGHT_TURN_DEG 5 // A detector that is turned by less shows a tilt, which the survey finds.

static const Unit SECONDS[] = {{"s", 1},     {"sec", 1},        {"second", 1},
                               {"ms", 1e-3}, {"msec", 1e-3},    {"millisecond", 1e-3},
                               {"us", 1e-6}, {"\u00b5s", 1e-6}, {"microsecond", 1e-6},
                               {"min", 60},  {"\u03bcs", 1e-6}, {0}};
static const Unit AMPERES[] = {{"A", 1},     {"ampere", 1},     {"mA", 1e-3}, {"milliampere", 1e-3},
                               {"uA", 1e-6}, {"\u00b5A", 1e-6}, {"nA", 1e-9}, {0}};

// The first of two places that holds numbers.
static StatedList either_list(const ScanFile *file, const char *place, const char *other) {
    const StatedList list = stated_list(file, place);
    if (list.count > 0) {
        return list;
    }
    free(list.values);
    return stated_list(file, other);
}

static bool frames_are(const ScanFile *file, const char *dataset) {
    return file->frames && strcmp(reader_info(file->frames)->dataset, dataset) == 0;
}

// What the APS states is true of the raw frames, and not of results that were added to the file.
static double aps_number(const ScanFile *file, const char *place, const char *other,
                         ShortText *unit) {
    if (!frames_are(file, "/exchange/data")) {
        return NAN;
    }
    const StatedList list = either_list(file, place, other);
    const double value = list.count > 0 && isfinite(list.values[0]) ? list.values[0] : NAN;
    free(list.values);
    if (unit) {
        *unit = list.unit;
    }
    return value;
}

double stated_flat_level(const ScanFile *file) {
    const ScannerRecord *scanner = stated_by_scanner(file);
    const double level = scanner ? scanner->flat_level
                                 : aps_number(file, APS_PROCESS "flat_fields/flat_field_value",
                                              APS_PROCESS "flat_fields/value", NULL);
    return level > 0 ? level : NAN;
}

double stated_dark_level(const ScanFile *file) {
    return aps_number(file, APS_PROCESS "dark_fields/dark_field_value",
                      APS_PROCESS "dark_fields/value", NULL);
}

static double aps_degrees(const ScanFile *file, const char *place, const char *other) {
    ShortText name = {""};
    const double value = aps_number(file, place, other, &name);
    const AngleUnit unit = name.text[0] ? angle_unit_named(name.text) : UNIT_DEGREES;
    return unit == UNIT_UNKNOWN ? NAN : value * 180 / half_turn_in(unit);
}

StatedRotation stated_rotation(const ScanFile *file) {
    const StatedRotation rotation = {
        aps_degrees(file, APS_PROCESS "rotation/rotation_start", APS_PROCESS "rotation/start"),
        aps_degrees(file, APS_PROCESS "rotation/rotation_step", APS_PROCESS "rotation/step"),
        stated_number(file, APS_PROCESS "rotation/num_angles", NULL, NULL)};
    return isfinite(rotation.start) && fabs(rotation.step) > 0 ? rotation
                                                               : (StatedRotation){NAN, NAN, NAN};
}

// The flats' own exposure stays in the file when it is switched off.
static bool aps_flats_differ(const ScanFile *file) {
    static const char *const SWITCHES[] = {APS_PROCESS "flat_fields/different_flat_exposure",
                                           APS_DETECTOR "different_flat_exposure"};
    bool differ = true;
    for (size_t i = 0; i < COUNT_OF(SWITCHES); i++) {
        const ShortText word = stated_text(file, SWITCHES[i]);
        differ = differ && (word.text[0] ? strcasecmp(word.text, "same") != 0
                                         : stated_number(file, SWITCHES[i], NULL, NULL) != 0);
    }
    return differ;
}

StatedList stated_exposures(const ScanFile *file) {
    const ScannerRecord *scanner = stated_by_scanner(file);
    if (scanner) {
        return frames_are(file, SCANNER_FLATS) && !scanner->is_of_headers
                   ? stated_copy(&scanner->flat_seconds, 1)
                   : stated_copy(scanner->seconds, scanner->count);
    }
    const bool are_flats = frames_are(file, "/exchange/data_white");
    const bool is_aps = are_flats || frames_are(file, "/exchange/data");
    StatedList list = {0};
    if (are_flats && aps_flats_differ(file)) {
        list = either_list(file, APS_PROCESS "flat_fields/flat_exposure_time",
                           APS_DETECTOR "exposure_time_flat");
    }
    if (list.count == 0) {
        free(list.values);
        list = is_aps ? stated_list(file, APS_DETECTOR "exposure_time")
                      : either_list(file, "./count_time", "instrument/detector/count_time");
    }
    stated_convert(&list, SECONDS, "s");
    // A list there runs through the darks, flats and views, which are in separate datasets.
    if (is_aps && list.count > 1) {
        list.values[0] = median_of_finite(list.values, list.count);
        list.count = 1;
    }
    return list;
}

StatedList stated_monitor(const ScanFile *file, bool *is_current) {
    const ScannerRecord *scanner = stated_by_scanner(file);
    if (scanner) {
        *is_current = scanner->has_currents;
        return stated_copy(scanner->doses, scanner->count);
    }
    StatedList list = stated_list(file, "control/data");
    *is_current = !isnan(unit_factor(AMPERES, list.unit.text));
    if (*is_current) {
        stated_convert(&list, AMPERES, "");
    }
    return list;
}

// Which of x, y and z points across the beam, and which upwards.
typedef struct {
    int across, up;
} Axes;

// NeXus uses McStas's axes. The ESRF used its own in the versions of its NXtomo before 2.
static Axes axes_of(const ScanFile *file) {
    const ShortText system =
        catalog_text(file->frames, file->entry.text, "NeXus_Coordinate_System");
    double version = NAN;
    const bool is_esrfs =
        system.text[0] ? strcasecmp(system.text, "ESRF") == 0
                       : parse_finite(catalog_text(file->frames, file->entry.text, "version").text,
                                      &version) &&
                             version < 2;
    return is_esrfs ? (Axes){1, 2} : (Axes){0, 1};
}

typedef struct {
    const ScanFile *file;
    DatasetName group;
    Axes axes;
    Flips flips;
} FlipSearch;

// The axis that a transformation's vector lies along, or -1.
static int axis_of_vector(const Reader *file, const char *name) {
    const ShortText vector = catalog_text(file, name, "vector");
    const char *at = vector.text;
    int axis = -1;
    for (int i = 0; i < 3; i++) {
        char *end = NULL;
        if (fabs(strtod(at, &end)) > 1e-3) {
            if (axis >= 0) {
                return -1;
            }
            axis = i;
        }
        at = end;
    }
    return axis;
}

// Half a turn about one axis reverses the two others.
static void note_transformation(FlipSearch *search, const char *name) {
    const Reader *frames = search->file->frames;
    if (strcmp(catalog_text(frames, name, "transformation_type").text, "rotation") != 0) {
        return;
    }
    const AngleUnit unit = angle_unit_named(catalog_text(frames, name, "units").text);
    const double half_turns = stated_number(search->file, name, NULL, NULL) /
                              half_turn_in(unit == UNIT_UNKNOWN ? UNIT_DEGREES : unit);
    const int axis = axis_of_vector(frames, name);
    search->flips.is_stated = true;
    const double degrees = fabs(remainder(half_turns, 2)) * 180;
    if (axis >= 0 && degrees > 180 - SLIGHT_TURN_DEG) {
        search->flips.rows ^= axis != search->axes.up;
        search->flips.columns ^= axis != search->axes.across;
    } else if (degrees > SLIGHT_TURN_DEG) {
        search->flips.turn_deg = half_turns * 180;
    }
}

static void visit_name(void *context, const CatalogEntry *entry) {
    FlipSearch *search = context;
    if (strcmp(dataset_under(search->group.text, path_name(entry->name)).text, entry->name) == 0) {
        note_transformation(search, entry->name);
    }
}

static Flips flips_by_transformations(const ScanFile *file) {
    static const char *const USUAL_NAMES[] = {"rx", "ry", "rz"};
    FlipSearch search = {file, .group = stated_name(file, "./transformations")};
    Error unused;
    if (!catalog_has(file->frames, search.group.text)) {
        return search.flips;
    }
    search.axes = axes_of(file);
    catalog_list(file->frames, LIST_ALL_NAMES, visit_name, &search, &unused);
    // The listing does not reach a group that lies behind a link.
    const bool was_listed = search.flips.is_stated;
    for (size_t i = 0; !was_listed && i < COUNT_OF(USUAL_NAMES); i++) {
        const DatasetName name = dataset_under(search.group.text, USUAL_NAMES[i]);
        if (catalog_has(file->frames, name.text)) {
            note_transformation(&search, name.text);
        }
    }
    return search.flips;
}

static Flips flips_as_stored(const ScanFile *file) {
    const Flips newer = flips_by_transformations(file);
    if (newer.rows || newer.columns || newer.turn_deg != 0) {
        return newer;
    }
    return (Flips){
        newer.is_stated || catalog_has(file->frames, stated_name(file, "./x_flipped").text) ||
            catalog_has(file->frames, stated_name(file, "./y_flipped").text),
        .rows = stated_flag(file, "./y_flipped"), .columns = stated_flag(file, "./x_flipped")};
}

Flips stated_flips(const ScanFile *file) {
    const Flips stored = file->frames ? flips_as_stored(file) : (Flips){0};
    return is_transposed(file)
               ? (Flips){stored.is_stated, stored.columns, stored.rows, stored.turn_deg}
               : stored;
}

StatedList stated_shifts(const ScanFile *file, bool counts_rows) {
    const ScannerRecord *scanner = stated_by_scanner(file);
    if (!scanner) {
        return (StatedList){0};
    }
    return stated_copy(counts_rows != is_transposed(file) ? scanner->row_shifts
                                                          : scanner->column_shifts,
                       scanner->count);
}

StatedList stated_translations(const ScanFile *file, bool is_upwards) {
    static const char *const PLACES[] = {"sample/x_translation", "sample/y_translation",
                                         "sample/z_translation"};
    if (!file->frames || !catalog_has(file->frames, stated_name(file, "sample").text)) {
        return (StatedList){0};
    }
    const Axes axes = axes_of(file);
    StatedList list = stated_list(file, PLACES[is_upwards ? axes.up : axes.across]);
    stated_convert(&list, MICROMETRES, "mm");
    return list;
}

// The ESRF's writer sets `half_acquisition` to false when it is told nothing, even beside "Half".
FieldOfView stated_field_of_view(const ScanFile *file) {
    const ShortText word = stated_text(file, "./field_of_view");
    if (strcasecmp(word.text, "half") == 0 || stated_flag(file, "./half_acquisition")) {
        return VIEW_HALF;
    }
    return strcasecmp(word.text, "full") == 0 ? VIEW_FULL : VIEW_NOT_STATED;
}
