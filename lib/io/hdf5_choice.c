#include "lib/io/hdf5_choice.h"

#include "lib/base/numbers.h"
#include "lib/io/hdf5_contents.h"
#include "lib/io/hdf5_dataset.h"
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
    int major = entry->is_link || entry->shape.ndim >= 2;
    snprintf(candidates->last[major], sizeof candidates->last[major], "%s", entry->name);
    if (candidates->counts[major]++ < 6) {
        text_append(candidates->listing[major], sizeof candidates->listing[major], "%s%s%s%s",
                    candidates->counts[major] > 1 ? ", " : "", entry->name,
                    entry->is_link ? "" : " ",
                    entry->is_link ? "" : shape_text(&entry->shape).text);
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

bool hdf5_choose_dataset(FileArray *file, const Hdf5Trail *trail, Error *error) {
    if (!file->dataset[0] && !choose_dataset(file, trail, error)) {
        return false;
    }
    file->hdf5->dataset = hdf5_open_dataset(trail, file->hdf5->file, file->dataset, error);
    if (file->hdf5->dataset >= 0) {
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
