#include "lib/io/hdf5_choice.h"

#include "lib/base/numbers.h"
#include "lib/io/hdf5_common.h"
#include "lib/io/hdf5_contents.h"
#include "lib/io/hdf5_dataset.h"
#include "lib/io/hdf5_raw.h"
#include "lib/io/nexus.h"

#include <stdio.h>
#include <string.h>

// Where Data Exchange and NeXus keep their main array.
static const char *const USUAL_DATASETS[] = {"/exchange/data", "/entry/data/data"};

// The datasets of a file, by whether they could be an image or a scan.
typedef struct {
    int counts[2];
    char last[2][LONGEST_DATASET_NAME];
    char listing[2][400];
} Candidates;

static void note_candidate(void *context, const Hdf5Entry *entry) {
    Candidates *candidates = context;
    int major = entry->is_unknown || entry->shape.ndim >= 2;
    snprintf(candidates->last[major], sizeof candidates->last[major], "%s", entry->name);
    if (candidates->counts[major]++ < 6) {
        text_append(candidates->listing[major], sizeof candidates->listing[major], "%s%s%s%s",
                    candidates->counts[major] > 1 ? ", " : "", entry->name,
                    entry->is_unknown ? "" : " ",
                    entry->is_unknown ? "" : shape_text(&entry->shape).text);
    }
}

static void suggest_datasets(const Candidates *candidates, Error *error) {
    int major = candidates->counts[1] > 0;
    if (candidates->counts[major] > 0) {
        text_append(error->message, sizeof error->message, " Set \"dataset\" to one of: %s%s.",
                    candidates->listing[major],
                    candidates->counts[major] > 6 ? ", or another that the inspect op lists" : "");
    }
}

static bool choose_dataset(FileArray *file, const Hdf5Trail *trail, Error *error) {
    for (size_t i = 0; i < COUNT_OF(USUAL_DATASETS); i++) {
        if (hdf5_has_link(trail, file->hdf5->file, USUAL_DATASETS[i])) {
            snprintf(file->dataset, sizeof file->dataset, "%s", USUAL_DATASETS[i]);
            return true;
        }
    }
    if (!nexus_find_frames(file, trail, error) || file->dataset[0]) {
        return file->dataset[0];
    }
    Candidates candidates = {0};
    if (!hdf5_visit_contents(&file->path, note_candidate, &candidates, error)) {
        return false;
    }
    int major = candidates.counts[1] > 0;
    if (candidates.counts[major] == 0) {
        return FAIL(error, ERROR_NO_SUCH_DATASET, "%s holds no array of numbers.", file->path.text);
    }
    if (candidates.counts[major] > 1) {
        error_set(error, ERROR_AMBIGUOUS_DATASET, "", "%s holds several arrays.", file->path.text);
        suggest_datasets(&candidates, error);
        return false;
    }
    memcpy(file->dataset, candidates.last[major], sizeof file->dataset);
    return true;
}

// A search for a scan in another group at the top of the file than the one that was chosen.
typedef struct {
    FileArray *file;
    Hdf5Trail trail;
} Rivalry;

static bool is_rival(const Rivalry *rivalry, const char *name) {
    const Hdf5Dataset *chosen = rivalry->file->hdf5;
    if (!hdf5_has_link(&rivalry->trail, chosen->file, name)) {
        return false;
    }
    Error unused;
    hid_t other = hdf5_open_dataset(&rivalry->trail, chosen->file, name, &unused);
    const bool differs =
        other >= 0 && hdf5_shape_if_any(other).ndim == hdf5_shape_if_any(chosen->dataset).ndim &&
        (hdf5_address_of(other) != hdf5_address_of(chosen->dataset) ||
         strcmp(hdf5_file_of(other).text, hdf5_file_of(chosen->dataset).text) != 0);
    hdf5_close(other);
    return differs;
}

static herr_t visit_top_group(hid_t root, const char *name, const H5L_info_t *link, void *context) {
    (void)root, (void)link;
    static const char *const PLACES[] = {"data/data", "instrument/detector/data", "data"};
    const Rivalry *rivalry = context;
    FileArray *file = rivalry->file;
    const DatasetName group = dataset_under("", name);
    const DatasetName prefix = dataset_under(group.text, "");
    if (strncmp(file->dataset, prefix.text, strlen(prefix.text)) == 0) {
        return 0;
    }
    const bool is_exchange = strncmp(name, "exchange", strlen("exchange")) == 0;
    for (size_t i = 0; i < COUNT_OF(PLACES) - !is_exchange; i++) { // the last is Data Exchange's
        const DatasetName other = dataset_under(group.text, PLACES[i]);
        if (is_rival(rivalry, other.text)) {
            text_append(file->caution, sizeof file->caution,
                        "%.100s holds several scans. %.100s was read; set \"dataset\" to choose "
                        "it or another, such as %.100s.",
                        path_name(file->path.text), file->dataset, other.text);
            return 1;
        }
    }
    return 0;
}

static void caution_of_rivals(FileArray *file, const DataRoots *roots) {
    Stamps unread = {0}; // their files may change without harm
    H5Literate(file->hdf5->file, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_top_group,
               &(Rivalry){file, {roots, &unread}});
    stamps_clear(&unread);
}

bool hdf5_choose_dataset(FileArray *file, const Hdf5Trail *trail, Error *error) {
    const bool is_unnamed = !file->dataset[0];
    if (is_unnamed && !choose_dataset(file, trail, error)) {
        return false;
    }
    file->hdf5->dataset = hdf5_open_dataset(trail, file->hdf5->file, file->dataset, error);
    if (file->hdf5->dataset >= 0) {
        if (is_unnamed) {
            caution_of_rivals(file, trail->roots);
        }
        return true;
    }
    Candidates candidates = {0};
    Error unused;
    if (error->code == ERROR_NO_SUCH_DATASET &&
        hdf5_visit_contents(&file->path, note_candidate, &candidates, &unused)) {
        suggest_datasets(&candidates, error);
    }
    return false;
}
