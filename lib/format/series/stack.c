// One file of pages as a catalog. It has datasets only if the pages have angles.

#include "lib/format/series/series.h"

#include <string.h>

bool series_has_angles(const Reader *reader) {
    return pages_of(reader)->record.degrees != NULL;
}

bool series_open_angles(Reader *reader, Error *error) {
    if (!series_has_angles(reader)) {
        return FAIL(error, ERROR_NO_SUCH_DATASET, "%s states no angles.", reader->info.path.text);
    }
    pages_of(reader)->count = 0; // The array no longer lies in the pages.
    reader->chunk = (Shape){0};
    reader->calibration = (Calibration){0};
    reader->info.voxel_um = 0;
    scanner_open_angles(reader);
    return true;
}

static bool has(const Reader *reader, const char *name) {
    return reader->info.has_datasets &&
           (strcmp(name, SCANNER_PROJECTIONS) == 0 || strcmp(name, SCANNER_ANGLES) == 0);
}

static bool open_dataset(Reader *reader, Error *error) {
    const char *name = reader->info.dataset;
    if (!has(reader, name)) {
        return FAIL(error, ERROR_NO_SUCH_DATASET, "%s has no dataset \"%.100s\".%s",
                    reader->info.path.text, name + 1,
                    reader->info.has_datasets ? "" : " Leave \"dataset\" out.");
    }
    return strcmp(name, SCANNER_ANGLES) != 0 || series_open_angles(reader, error);
}

const CatalogMethods STACK_CATALOG = {
    .list = scanner_list, .has = has, .find = scanner_find, .open = open_dataset};

// The reader's stamps are the file and then the name that led to it, which may be a link.
bool series_open_stack(Reader *reader, const PageFormat *format, const char *dataset,
                       Error *error) {
    Stamps names = reader->stamps;
    reader->stamps = (Stamps){0};
    bool ok = stamps_append(&reader->stamps, names.items[0].path, error) &&
              series_open(reader, format, error);
    for (int i = 1; ok && i < names.count; i++) {
        ok = stamps_add(&reader->stamps, names.items[i].path, error);
    }
    stamps_clear(&names);
    reader->info.has_datasets = ok && series_has_angles(reader);
    return ok && (dataset || !reader->info.has_datasets ||
                  catalog_open(reader, SCANNER_PROJECTIONS, error));
}
