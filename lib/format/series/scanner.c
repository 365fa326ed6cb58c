// The TIFFs that a laboratory scanner's header describes, as a catalog of projections and angles.

#include "lib/format/series/series.h"

#include "lib/base/system.h"
#include "lib/file/folder.h"
#include "lib/format/scanner/folder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    PageSeries series; // This is first, so that the state is also that of a series of TIFFs.
    Path header;
    VendorScan scan;
    Stamps header_files;
} ScannerSeries;

static ScannerSeries *scanner_of(const Reader *reader) {
    return reader->state;
}

static void close_scanner(void *state) {
    ScannerSeries *self = state;
    scanner_record_release(&self->scan.record);
    stamps_clear(&self->header_files);
    series_close(state);
}

// Returns false.
static bool suggest_pattern(Error *error) {
    if (error_status(error->code) == 422) {
        text_append(error->message, sizeof error->message,
                    " To do without the header, pick the projections with a pattern such as "
                    "\"scan/name_*.tif\", and give \"cone\", \"angles\" and \"flats\".");
    }
    return false;
}

// Puts the names of the projections, of the surplus image and of the one after it into `names`.
// Returns how many it found, and sets `twin` if two files have one number.
static int64_t match_names(const VendorScan *scan, const FolderListing *listing, const char *prefix,
                           const char **names, const char **twin) {
    int64_t found = 0;
    for (int i = 0; i < listing->count; i++) {
        const char *name = listing->entries[i]->d_name;
        const int64_t index = scanner_frame_number(name, prefix) - scan->first_number;
        if (index >= 0 && index < scan->record.count + 2) {
            *twin = names[index] ? name : *twin;
            names[index] = name;
            found++;
        }
    }
    return found;
}

// A scan that was renamed has the header's name on its files, and its old name in the header.
static bool name_frames(const ScannerSeries *self, const FolderListing *listing, const char **names,
                        Error *error) {
    const VendorScan *scan = &self->scan;
    const int64_t count = scan->record.count;
    const char *twin = NULL;
    ShortText prefix = short_text("%s%s", scan->name.text, scan->separator.text);
    if (!scan->name.text[0] || match_names(scan, listing, prefix.text, names, &twin) == 0) {
        prefix = short_text("%s%s", scanner_header_stem(&self->header).text, scan->separator.text);
        match_names(scan, listing, prefix.text, names, &twin);
    }
    for (int64_t i = 0; i < count; i++) {
        if (!names[i]) {
            return FAIL(error, ERROR_SHAPE_MISMATCH,
                        "%.300s describes %" PRId64 " projections, but there is no TIFF named "
                        "\"%.100s\" with the number %" PRId64 ".",
                        self->header.text, count, prefix.text, scan->first_number + i);
        }
    }
    if (twin) {
        return FAIL(error, ERROR_AMBIGUOUS_SCAN,
                    "%.100s has the same number as another of the TIFFs that %.300s describes.",
                    twin, self->header.text);
    }
    return !names[count + 1] || FAIL(error, ERROR_SHAPE_MISMATCH,
                                     "%.300s describes %" PRId64
                                     " projections, but the TIFFs go on to %.100s or beyond.",
                                     self->header.text, count, names[count + 1]);
}

static bool stamp_frames(Reader *reader, Error *error) {
    const ScannerSeries *self = scanner_of(reader);
    const int64_t count = self->scan.record.count;
    const Path named = path_join(path_folder(self->header.text).text, self->scan.subfolder.text);
    Path folder;
    FolderListing listing;
    if (!path_resolve(reader->roots, named.text, &folder, error) ||
        !folder_list(&folder, &listing, error)) {
        return false;
    }
    const char **names = allocate(count + 2, sizeof *names, error);
    bool ok = names && (name_frames(self, &listing, names, error) || suggest_pattern(error));
    for (int64_t i = 0; ok && i < count; i++) {
        Path real;
        ok =
            path_resolve_file(reader->roots, path_join(folder.text, names[i]).text, &real, error) &&
            stamps_append(&reader->stamps, real.text, error);
    }
    free(names);
    folder_listing_release(&listing);
    return ok;
}

static bool open_projections(Reader *reader, Error *error) {
    const ScannerRecord *record = reader->scanner;
    const Shape stated = {3, {record->count, record->rows, record->columns}};
    if (!stamp_frames(reader, error) || !series_open(reader, &TIFF_PAGES, error)) {
        return false;
    }
    return shape_equal(&reader->info.shape, &stated) ||
           FAIL(error, ERROR_SHAPE_MISMATCH,
                "%.300s describes projections of the shape %s, and its TIFFs have %s.",
                scanner_of(reader)->header.text, shape_text(&stated).text,
                shape_text(&reader->info.shape).text) ||
           suggest_pattern(error);
}

// The header's files come last, because a series takes all that are stamped before it for TIFFs.
static bool stamp_header_files(Reader *reader, Error *error) {
    const Stamps *files = &scanner_of(reader)->header_files;
    for (int i = 0; i < files->count; i++) {
        if (!stamps_append(&reader->stamps, files->items[i].path, error)) {
            return false;
        }
    }
    return stamps_verify(files, error);
}

static bool has(const Reader *reader, const char *name) {
    (void)reader;
    return strcmp(name, SCANNER_PROJECTIONS) == 0 || strcmp(name, SCANNER_ANGLES) == 0;
}

static bool open_dataset(Reader *reader, Error *error) {
    const char *name = reader->info.dataset;
    if (!has(reader, name)) {
        return FAIL(error, ERROR_NO_SUCH_DATASET, "The scan of %.300s has no dataset \"%.100s\".",
                    scanner_of(reader)->header.text, name + 1);
    }
    if (strcmp(name, SCANNER_ANGLES) == 0) {
        scanner_open_angles(reader);
    } else if (!open_projections(reader, error)) {
        return false;
    }
    return stamp_header_files(reader, error);
}

bool series_open_scanner(Reader *reader, const Path *header, const char *dataset, Error *error) {
    reader->format = &SCANNER_FORMAT;
    reader->info.has_datasets = true;
    stamps_clear(&reader->stamps);
    ScannerSeries *self = reader->state = allocate(1, sizeof *self, error);
    if (!self) {
        return false;
    }
    self->header = *header;
    reader->scanner = &self->scan.record;
    return (scanner_read_header(reader->roots, header, &self->scan, &self->header_files, error) ||
            suggest_pattern(error)) &&
           (dataset || catalog_open(reader, SCANNER_PROJECTIONS, error));
}

static bool open_header(Reader *reader, const char *dataset, Error *error) {
    return series_open_scanner(reader, &reader->info.path, dataset, error);
}

static bool is_header(const char *path, const char *head) {
    (void)head;
    return scanner_is_header(path);
}

static const CatalogMethods CATALOG = {
    .list = scanner_list, .has = has, .find = scanner_find, .open = open_dataset};

const Format SCANNER_FORMAT = {
    .name = "tiff",
    .description = "a scanner's header",
    .recognises = is_header,
    .open = open_header,
    .close = close_scanner,
    .find_segments = series_segments,
    .catalog = &CATALOG,
};
