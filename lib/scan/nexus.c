#include "lib/scan/nexus.h"

#include "lib/base/numbers.h"

#include <string.h>

#define NXTOMO_KEY "instrument/detector/image_key"
#define MOST_RIVALS 8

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
    const Reader *file;
    int (*rank)(const struct Search *search, const char *name);
    int best, count;
    DatasetName names[MOST_RIVALS];
} Search;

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
        search->names[search->count++] = dataset_under("", name + 1);
    }
}

static void visit_name(void *context, const CatalogEntry *entry) {
    Search *search = context;
    consider(search, entry->name);
    // The listing does not enter a NeXus entry that is a link, as those of a master file are.
    if (entry->is_link && strchr(entry->name + 1, '/') == strrchr(entry->name + 1, '/')) {
        const DatasetName key = dataset_under(entry->name, NXTOMO_KEY);
        if (catalog_has(search->file, key.text)) {
            consider(search, key.text);
        }
    }
}

static void search_file(Search *search) {
    Error unused;
    catalog_list(search->file, LIST_ALL_NAMES, visit_name, search, &unused);
}

static bool is_key(const char *name) {
    return strcmp(path_name(name), "image_key") == 0;
}

static bool is_nxtomo(const Search *search, const char *entry) {
    return strcmp(catalog_text(search->file, dataset_under(entry, "definition").text, NULL).text,
                  "NXtomo") == 0;
}

// Encoders and counters get keys too.
static bool has_frames(const Search *search, const char *name) {
    const Shape shape = catalog_find(search->file, name).shape;
    return shape.ndim == 3 && shape.dims[2] > 1;
}

// One scan is often linked under several names; NXtomo's own are the surest.
static int rank_keyed_frames(const Search *search, const char *name) {
    if (!is_key(name) || !catalog_has(search->file, dataset_beside(name, "data").text)) {
        return -1;
    }
    return 4 * is_nxtomo(search, nexus_entry_of(name).text) +
           2 * has_frames(search, dataset_beside(name, "data").text) +
           (strstr(name, "/instrument/") != NULL);
}

bool nexus_find_frames(const Reader *file, DatasetName *name, Error *error) {
    Search search = {file, .rank = rank_keyed_frames};
    search_file(&search);
    char listing[700] = "";
    for (int i = 0; i < search.count; i++) {
        text_append(listing, sizeof listing, "%s%s", i ? ", " : "",
                    dataset_beside(search.names[i].text, "data").text);
    }
    if (search.count == 1) {
        *name = dataset_beside(search.names[0].text, "data");
    }
    return search.count < 2 || FAIL(error, ERROR_AMBIGUOUS_DATASET,
                                    "%s holds several scans. Set \"dataset\" to one of: %s.",
                                    reader_info(file)->path.text, listing);
}

static int shared_groups(const char *a, const char *b) {
    int count = 0;
    for (size_t i = 1; a[i] && a[i] == b[i]; i++) {
        count += a[i] == '/';
    }
    return count;
}

static int rank_key(const Search *search, const char *name) {
    return is_key(name) ? shared_groups(name, reader_info(search->file)->dataset) : -1;
}

static bool has_one_for_each_frame(const Search *search, const char *name) {
    const CatalogEntry list = catalog_find(search->file, name);
    return list.is_known && list.shape.ndim <= 2 &&
           shape_count(&list.shape) == reader_info(search->file)->shape.dims[0];
}

// Outside NXtomo the stage's motor has any name. One that sounds like it must also fit the frames.
static int rank_angles(const Search *search, const char *name) {
    static const char *const SOUNDS[] = {"rot", "omega", "theta", "rotation_angle"};
    const Path group = path_folder(name);
    const bool is_unnamed =
        strcmp(path_name(name), "value") == 0 || strcmp(path_name(name), "data") == 0;
    const char *own = path_name(is_unnamed ? group.text : name);
    const int shared = shared_groups(name, reader_info(search->file)->dataset);
    int rank = -1;
    for (int i = 0; i < (int)COUNT_OF(SOUNDS); i++) {
        rank = strcasestr(own, SOUNDS[i]) && !strcasestr(own, "two") ? 100 * i + shared : rank;
    }
    return rank >= search->best && has_one_for_each_frame(search, name) ? rank : -1;
}

DatasetName nexus_guess_angles(const Reader *frames) {
    Search search = {frames, .rank = rank_angles};
    search_file(&search);
    return search.names[0];
}

DatasetName nexus_find_key(const Reader *frames, const DatasetName *places) {
    Search search = {frames, .rank = rank_key};
    for (; places->text[0]; places++) {
        if (catalog_has(frames, places->text)) {
            consider(&search, places->text);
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
    if (chosen < 0) {
        return (DatasetName){""};
    }
    // At the ESRF this key also marks the views that were taken for alignment.
    const DatasetName finer = dataset_beside(search.names[chosen].text, "image_key_control");
    return has_one_for_each_frame(&search, finer.text) ? finer : search.names[chosen];
}
