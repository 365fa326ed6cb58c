#include "lib/io/nexus.h"

#include "lib/base/numbers.h"
#include "lib/io/hdf5_common.h"
#include "lib/io/hdf5_dataset.h"
#include "lib/io/hdf5_text.h"

#include <stdio.h>
#include <string.h>

#define NXTOMO_KEY "instrument/detector/image_key"
#define MOST_RIVALS 8

DatasetName dataset_under(const char *group, const char *name) {
    DatasetName under = {""};
    text_append(under.text, sizeof under.text, "%s/%s", group, name);
    return under;
}

DatasetName dataset_beside(const char *dataset, const char *name) {
    DatasetName beside = {""};
    text_append(beside.text, sizeof beside.text, "%.*s%s", (int)(path_name(dataset) - dataset),
                dataset, name);
    return beside;
}

DatasetName nexus_entry_of(const char *dataset) {
    DatasetName entry = {""};
    text_append(entry.text, sizeof entry.text, "%s", dataset);
    char *instrument = strstr(entry.text, "/instrument/");
    for (int up = 0; !instrument && up < 2 && strrchr(entry.text, '/') > entry.text; up++) {
        *strrchr(entry.text, '/') = '\0';
    }
    if (instrument) {
        *instrument = '\0';
    }
    return entry;
}

// The names that have the highest rank so far. A negative rank is none.
typedef struct Search {
    const FileArray *file;
    const Hdf5Trail *trail;
    int (*rank)(const struct Search *search, const char *name);
    int best, count;
    DatasetName names[MOST_RIVALS];
} Search;

static bool has(const Search *search, const char *name) {
    return hdf5_has_link(search->trail, search->file->hdf5->file, name);
}

static void consider(Search *search, const char *name) {
    const int rank = search->rank(search, name);
    if (rank > search->best) {
        search->best = rank;
        search->count = 0;
    }
    bool is_new = rank == search->best && search->count < MOST_RIVALS;
    for (int i = 0; is_new && i < search->count; i++) {
        is_new = strcmp(search->names[i].text, name) != 0;
    }
    if (is_new) {
        snprintf(search->names[search->count++].text, LONGEST_DATASET_NAME, "%s", name);
    }
}

static herr_t visit_link(hid_t root, const char *name, const H5L_info_t *link, void *context) {
    (void)root;
    Search *search = context;
    const DatasetName absolute = dataset_under("", name);
    consider(search, absolute.text);
    // The walk does not enter an entry that is a link, as those of a master file are.
    if (link->type != H5L_TYPE_HARD && strchr(name, '/') == strrchr(name, '/')) {
        const DatasetName key = dataset_under(absolute.text, NXTOMO_KEY);
        if (has(search, key.text)) {
            consider(search, key.text);
        }
    }
    return 0;
}

static void search_file(Search *search) {
    H5Lvisit(search->file->hdf5->file, H5_INDEX_NAME, H5_ITER_INC, visit_link, search);
}

static bool is_key(const char *name) {
    return strcmp(path_name(name), "image_key") == 0;
}

static bool is_nxtomo(const Search *search, const char *entry) {
    Error unused;
    char definition[16] = "";
    hid_t dataset = hdf5_open_dataset(search->trail, search->file->hdf5->file,
                                      dataset_under(entry, "definition").text, &unused);
    if (dataset >= 0) {
        hdf5_text_dataset(dataset, definition, sizeof definition);
    }
    hdf5_close(dataset);
    return strcmp(definition, "NXtomo") == 0;
}

// Encoders and counters get keys too.
static bool has_frames(const Search *search, const char *name) {
    Error unused;
    hid_t dataset = hdf5_open_dataset(search->trail, search->file->hdf5->file, name, &unused);
    const Shape shape = hdf5_shape_if_any(dataset);
    hdf5_close(dataset);
    return shape.ndim == 3 && shape.dims[2] > 1;
}

// One scan is often linked under several names; NXtomo's own are the surest.
static int rank_keyed_frames(const Search *search, const char *name) {
    if (!is_key(name) || !has(search, dataset_beside(name, "data").text)) {
        return -1;
    }
    return 4 * is_nxtomo(search, nexus_entry_of(name).text) +
           2 * has_frames(search, dataset_beside(name, "data").text) +
           (strstr(name, "/instrument/") != NULL);
}

bool nexus_find_frames(FileArray *file, const Hdf5Trail *trail, Error *error) {
    Search search = {file, trail, .rank = rank_keyed_frames};
    search_file(&search);
    char listing[700] = "";
    for (int i = 0; i < search.count; i++) {
        text_append(listing, sizeof listing, "%s%s", i ? ", " : "",
                    dataset_beside(search.names[i].text, "data").text);
    }
    if (search.count == 1) {
        memcpy(file->dataset, dataset_beside(search.names[0].text, "data").text,
               sizeof file->dataset);
    }
    return search.count < 2 ||
           FAIL(error, ERROR_AMBIGUOUS_DATASET,
                "%s holds several scans. Set \"dataset\" to one of: %s.", file->path.text, listing);
}

static int shared_groups(const char *a, const char *b) {
    int count = 0;
    for (size_t i = 1; a[i] && a[i] == b[i]; i++) {
        count += a[i] == '/';
    }
    return count;
}

static int rank_key(const Search *search, const char *name) {
    return is_key(name) ? shared_groups(name, search->file->dataset) : -1;
}

static bool has_one_for_each_frame(const Search *search, const char *name) {
    Error unused;
    FileArray *list = file_array_open(search->trail->roots, search->file->path.text, name, &unused);
    const bool fits =
        list && list->shape.ndim <= 2 && shape_count(&list->shape) == search->file->shape.dims[0];
    file_array_close(list);
    return fits;
}

// Outside NXtomo the stage's motor has any name. One that sounds like it must also fit the frames.
static int rank_angles(const Search *search, const char *name) {
    static const char *const SOUNDS[] = {"rot", "omega", "theta", "rotation_angle"};
    const Path group = path_folder(name);
    const bool is_unnamed =
        strcmp(path_name(name), "value") == 0 || strcmp(path_name(name), "data") == 0;
    const char *own = path_name(is_unnamed ? group.text : name);
    const int shared = shared_groups(name, search->file->dataset);
    int rank = -1;
    for (int i = 0; i < (int)COUNT_OF(SOUNDS); i++) {
        rank = strcasestr(own, SOUNDS[i]) && !strcasestr(own, "two") ? 100 * i + shared : rank;
    }
    return rank >= search->best && has_one_for_each_frame(search, name) ? rank : -1;
}

static void find_angles(const FileArray *frames, const Hdf5Trail *trail, ScanLayout *layout) {
    Search search = {frames, trail, .rank = rank_angles};
    const DatasetName entry = nexus_entry_of(frames->dataset);
    const DatasetName usual[] = {dataset_beside(frames->dataset, "rotation_angle"),
                                 dataset_under(entry.text, "sample/rotation_angle"),
                                 dataset_under(entry.text, "data/rotation_angle")};
    for (size_t i = 0; i < (layout->image_key[0] ? COUNT_OF(usual) : 1); i++) {
        if (has(&search, usual[i].text)) {
            memcpy(layout->angles, usual[i].text, sizeof layout->angles);
            return;
        }
    }
    if (layout->image_key[0]) {
        search_file(&search);
        memcpy(layout->angles, search.names[0].text, sizeof layout->angles);
        layout->angles_are_guessed = search.count > 0;
    }
}

void nexus_find_parts(const FileArray *frames, const Hdf5Trail *trail, ScanLayout *layout) {
    Search search = {frames, trail, .rank = rank_key};
    const DatasetName usual[] = {dataset_beside(frames->dataset, "image_key"),
                                 dataset_under(nexus_entry_of(frames->dataset).text, NXTOMO_KEY)};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        if (has(&search, usual[i].text)) {
            consider(&search, usual[i].text);
        }
    }
    if (search.count == 0) {
        search_file(&search);
    }
    // A key that does not fit is still the frames' own if it is in their entry, and will be
    // refused.
    int chosen = search.best > 0 ? 0 : -1;
    for (int i = search.count - 1; i >= 0; i--) {
        chosen = has_one_for_each_frame(&search, search.names[i].text) ? i : chosen;
    }
    if (chosen >= 0) {
        // At the ESRF this one also tells the views that were taken for alignment.
        const DatasetName finer = dataset_beside(search.names[chosen].text, "image_key_control");
        const DatasetName *key =
            has_one_for_each_frame(&search, finer.text) ? &finer : &search.names[chosen];
        memcpy(layout->image_key, key->text, sizeof layout->image_key);
    }
    if (!layout->angles[0]) {
        find_angles(frames, trail, layout);
    }
}
