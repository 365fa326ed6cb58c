#include "lib/scan/choice.h"

#include "lib/format/formats.h"
#include "lib/scan/layout.h"
#include "lib/scan/nexus.h"

#include <string.h>

#define MOST_SUGGESTED 6

// The arrays of a file. Index 1 is for those that could be an image or a scan, and 0 for the
// others.
typedef struct {
    int counts[2];
    DatasetName last[2];
    char listing[2][400];
} Candidates;

static void note_candidate(void *context, const CatalogEntry *entry) {
    Candidates *candidates = context;
    const int kind = !entry->is_known || entry->shape.ndim >= 2;
    candidates->last[kind] = dataset_under("", entry->name + 1);
    if (candidates->counts[kind]++ < MOST_SUGGESTED) {
        text_append(candidates->listing[kind], sizeof candidates->listing[kind], "%s%s%s%s",
                    candidates->counts[kind] > 1 ? ", " : "", entry->name,
                    entry->is_known ? " " : "",
                    entry->is_known ? shape_text(&entry->shape).text : "");
    }
}

static void suggest_datasets(const Reader *reader, Error *error) {
    Candidates candidates = {0};
    Error unused;
    catalog_list(reader, LIST_ARRAYS, note_candidate, &candidates, &unused);
    const int kind = candidates.counts[1] > 0;
    if (candidates.counts[kind] > 0) {
        text_append(error->message, sizeof error->message, " Set \"dataset\" to one of: %s%s.",
                    candidates.listing[kind],
                    candidates.counts[kind] > MOST_SUGGESTED
                        ? ", or another that the inspect op lists"
                        : "");
    }
}

static bool choose_dataset(const Reader *reader, DatasetName *name, Error *error) {
    for (const FacilityLayout *layout = FACILITY_LAYOUTS; layout->name; layout++) {
        if (catalog_has(reader, layout->usual_frames)) {
            *name = dataset_under("", layout->usual_frames + 1);
            return true;
        }
    }
    if (!nexus_find_frames(reader, name, error) || name->text[0]) {
        return name->text[0];
    }
    Candidates candidates = {0};
    if (!catalog_list(reader, LIST_ARRAYS, note_candidate, &candidates, error)) {
        return false;
    }
    const int kind = candidates.counts[1] > 0;
    const char *path = reader_info(reader)->path.text;
    *name = candidates.last[kind];
    if (candidates.counts[kind] > 1) {
        error_set(error, ERROR_AMBIGUOUS_DATASET, "", "%s holds several arrays.", path);
        suggest_datasets(reader, error);
        return false;
    }
    return candidates.counts[kind] == 1 ||
           FAIL(error, ERROR_NO_SUCH_DATASET, "%s holds no array of numbers.", path);
}

// A search for a second scan, in the other groups at the top of the file.
typedef struct {
    const Reader *reader;
    DatasetName found;
} RivalSearch;

static void look_in_group(void *context, const CatalogEntry *group) {
    static const char *const PLACES[] = {"data/data", "instrument/detector/data", "data"};
    RivalSearch *search = context;
    const ReaderInfo *chosen = reader_info(search->reader);
    // The last place is Data Exchange's.
    const int places = text_starts_with(group->name, "/exchange") ? 3 : 2;
    const bool holds_chosen =
        text_starts_with(chosen->dataset, dataset_under(group->name, "").text);
    for (int i = 0; i < places && !holds_chosen && !search->found.text[0]; i++) {
        const DatasetName name = dataset_under(group->name, PLACES[i]);
        const CatalogEntry other = catalog_has(search->reader, name.text)
                                       ? catalog_find(search->reader, name.text)
                                       : (CatalogEntry){0};
        if (other.is_known && other.shape.ndim == chosen->shape.ndim &&
            other.identity != catalog_find(search->reader, chosen->dataset).identity) {
            search->found = name;
        }
    }
}

static void warn_of_second_scan(const Reader *reader, Warnings *warnings) {
    const ReaderInfo *info = reader_info(reader);
    RivalSearch search = {.reader = reader};
    Error unused;
    catalog_list(reader, LIST_TOP_NAMES, look_in_group, &search, &unused);
    if (search.found.text[0]) {
        warnings_add(warnings,
                     "%.100s holds several scans. %.100s was read; set \"dataset\" to choose it or "
                     "another, such as %.100s.",
                     path_name(info->path.text), info->dataset, search.found.text);
    }
}

Reader *open_chosen_array(const DataRoots *roots, const char *path, const char *dataset,
                          Warnings *warnings, Error *error) {
    Reader *reader = reader_open(roots, path, dataset, error);
    if (!reader && dataset && error->code == ERROR_NO_SUCH_DATASET) {
        Error unused;
        Reader *whole = reader_open(roots, path, NULL, &unused);
        if (whole) {
            suggest_datasets(whole, error);
        }
        reader_close(whole);
    }
    if (!reader || dataset || !reader_info(reader)->has_datasets) {
        return reader;
    }
    DatasetName name = {""};
    if (choose_dataset(reader, &name, error) && catalog_open(reader, name.text, error)) {
        warn_of_second_scan(reader, warnings);
        return reader;
    }
    if (error->code == ERROR_NO_SUCH_DATASET) {
        suggest_datasets(reader, error);
    }
    reader_close(reader);
    return NULL;
}
