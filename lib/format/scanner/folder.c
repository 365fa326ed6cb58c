#include "lib/format/scanner/folder.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/file/folder.h"
#include "lib/format/scanner/angle_list.h"
#include "lib/format/text/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LARGEST_HEADER MIB
#define MOST_DIGITS 12

typedef struct {
    const char *ending;
    bool (*describe)(const Header *header, VendorScan *scan, Error *error);
} Vendor;

static const Vendor VENDORS[] = {
    {".xtekct", nikon_describe},
    {".xtekhelixct", nikon_refuse_helix},
    {".log", bruker_describe},
    {".pca", waygate_describe},
};

static const Vendor *vendor_of(const char *name) {
    for (size_t i = 0; i < COUNT_OF(VENDORS); i++) {
        if (text_ends_with(name, VENDORS[i].ending)) {
            return &VENDORS[i];
        }
    }
    return NULL;
}

// `real` must be resolved. free() the result.
static char *read_text(const char *real, int64_t largest, Error *error) {
    struct stat status;
    char *text = NULL;
    if (stat(real, &status) == 0 && status.st_size <= largest &&
        !text_file_read(real, status.st_size, &text, error)) {
        return NULL;
    }
    if (!text) {
        error_set(error, ERROR_UNREADABLE_FILE, "", "%.300s is damaged: it is not text under %s.",
                  real, format_bytes(largest).text);
    }
    return text;
}

static char *stamp_and_read(const DataRoots *roots, const Path *path, int64_t largest,
                            Stamps *stamps, Error *error) {
    Path real;
    return path_resolve_file(roots, path->text, &real, error) &&
                   stamps_add(stamps, real.text, error) && stamps_add(stamps, path->text, error)
               ? read_text(real.text, largest, error)
               : NULL;
}

bool scanner_is_header(const char *path) {
    if (!text_ends_with(path, ".log")) {
        return vendor_of(path) != NULL;
    }
    Error unused;
    char *text = read_text(path, LARGEST_HEADER, &unused);
    const bool is_brukers = text && bruker_is_log(&(Header){path, text});
    free(text);
    return is_brukers;
}

int64_t scanner_frame_number(const char *name, const char *prefix) {
    if (strncasecmp(name, prefix, strlen(prefix)) != 0) {
        return -1;
    }
    const char *digits = name + strlen(prefix);
    const size_t length = strspn(digits, "0123456789");
    const bool is_tiff =
        strcasecmp(digits + length, ".tif") == 0 || strcasecmp(digits + length, ".tiff") == 0;
    return is_tiff && length > 0 && length <= MOST_DIGITS ? strtoll(digits, NULL, 10) : -1;
}

static bool has_frames(const FolderListing *listing, const char *prefix) {
    for (int i = 0; i < listing->count; i++) {
        if (scanner_frame_number(listing->entries[i]->d_name, prefix) >= 0) {
            return true;
        }
    }
    return false;
}

// How surely a file stands for the folder's scan. A reconstruction's log does so only if it lies
// among the projections and their own log is gone. Among slices it means nothing.
typedef enum { RANK_NONE, RANK_LEFT_OVER, RANK_HEADER } Rank;

// An empty or unreadable log counts if TIFFs are named after it, so that the scan is refused.
static Rank rank_log(const DataRoots *roots, const Path *path, const FolderListing *listing) {
    Path real;
    Error unused;
    char *text = path_resolve_file(roots, path->text, &real, &unused)
                     ? read_text(real.text, LARGEST_HEADER, &unused)
                     : NULL;
    if (!text || !text[0]) {
        free(text);
        return has_frames(listing, scanner_header_stem(path).text) ? RANK_LEFT_OVER : RANK_NONE;
    }
    const Header log = {path->text, text};
    const Rank rank = !bruker_is_log(&log)                            ? RANK_NONE
                      : !bruker_is_reconstruction(&log)               ? RANK_HEADER
                      : has_frames(listing, bruker_prefix(&log).text) ? RANK_LEFT_OVER
                                                                      : RANK_NONE;
    free(text);
    return rank;
}

bool scanner_find_header(const DataRoots *roots, const Path *folder, Path *header, Error *error) {
    FolderListing listing;
    header->text[0] = '\0';
    if (!folder_list(folder, &listing, error)) {
        return false;
    }
    char names[500] = "";
    int count = 0;
    for (int i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i]->d_name;
        if (!vendor_of(name)) {
            continue;
        }
        const Path path = path_join(folder->text, name);
        const Rank rank =
            text_ends_with(name, ".log") ? rank_log(roots, &path, &listing) : RANK_HEADER;
        if (rank != RANK_NONE && count == 0) {
            *header = path;
        }
        if (rank == RANK_HEADER) {
            text_append(names, sizeof names, "%s\"%s\"", count++ ? ", " : "", name);
        }
    }
    folder_listing_release(&listing);
    return count <= 1 ||
           FAIL(error, ERROR_AMBIGUOUS_SCAN,
                "%.300s holds the headers of several scans, or of the parts of one. Set \"file\" "
                "to one of them: %s.",
                folder->text, names);
}

ShortText scanner_header_stem(const Path *header) {
    const char *name = path_name(header->text);
    const char *dot = strrchr(name, '.');
    return short_text("%.*s", (int)(dot ? dot - name : (ptrdiff_t)strlen(name)), name);
}

// A list is named after the header or the scan, or is only its ending, as "_ctdata.txt" usually is.
static bool find_angle_list(const Path *header, const VendorScan *scan, Path *list) {
    const ShortText stems[] = {scanner_header_stem(header), scan->name, {""}};
    for (int i = 0; i < MOST_ANGLE_LISTS && scan->angle_lists[i]; i++) {
        for (const ShortText *stem = stems; stem < stems + COUNT_OF(stems); stem++) {
            struct stat status;
            *list = path_join(path_folder(header->text).text, stem->text);
            text_append(list->text, sizeof list->text, "%s", scan->angle_lists[i]);
            if (!strchr(stem->text, '/') && lstat(list->text, &status) == 0) {
                return true;
            }
        }
    }
    return false;
}

static bool read_angles(const DataRoots *roots, const Path *header, VendorScan *scan,
                        Stamps *stamps, Error *error) {
    ScannerRecord *record = &scan->record;
    Path list;
    if (!(record->degrees = allocate(record->count, sizeof *record->degrees, error))) {
        return false;
    }
    if (find_angle_list(header, scan, &list)) {
        char *text = stamp_and_read(roots, &list, LARGEST_TEXT, stamps, error);
        const bool ok = text && angle_list_parse(text, list.text, record, error);
        free(text);
        return ok;
    }
    for (int64_t i = 0; i < record->count; i++) {
        record->degrees[i] = scan->start_deg + (double)i * scan->step_deg;
    }
    return (scan->step_deg != 0 && fabs(scan->step_deg) <= 360 && fabs(scan->start_deg) <= 1e6) ||
           FAIL(error, ERROR_INVALID_VALUE,
                "%.300s states no possible rotation, and no list of angles lies beside it.",
                header->text);
}

// The central ray may miss a detector of which only some rows were stored, but not by far.
static bool check_center_row(const ScannerRecord *record, const char *path, Error *error) {
    return !(fabs(record->center_row - (double)record->rows / 2) > 1e4) ||
           FAIL(error, ERROR_INVALID_VALUE,
                "%.300s puts the central ray at row %g, far off the detector.", path,
                record->center_row);
}

bool scanner_read_header(const DataRoots *roots, const Path *header, VendorScan *scan,
                         Stamps *stamps, Error *error) {
    *scan = (VendorScan){.record = scanner_record_empty()};
    const Vendor *vendor = vendor_of(header->text);
    if (!vendor) {
        return FAIL(error, ERROR_UNREADABLE_FILE,
                    "%.300s is a link to a scanner's header, and must have the same ending.",
                    header->text);
    }
    char *text = stamp_and_read(roots, header, LARGEST_HEADER, stamps, error);
    const bool ok = text && vendor->describe(&(Header){header->text, text}, scan, error) &&
                    scanner_check_cone(&scan->record, header->text, error) &&
                    check_center_row(&scan->record, header->text, error) &&
                    read_angles(roots, header, scan, stamps, error);
    free(text);
    return ok;
}
