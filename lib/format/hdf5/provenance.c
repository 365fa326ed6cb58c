// The group /entry/process, which says that tomod wrote an HDF5 file, and how.

#include "lib/format/hdf5/internal.h"

#include "lib/base/numbers.h"
#include "lib/json/json.h"

#include <stdlib.h>
#include <string.h>

#define ANGLES_NAME "rotation_angle"

static herr_t refuse_link(const char *parent, const char *group, const char *child,
                          const char *object,
                          unsigned *flags, // NOLINT(readability-non-const-parameter)
                          hid_t access, void *context) {
    (void)parent, (void)group, (void)child, (void)object, (void)flags, (void)access, (void)context;
    return -1;
}

static void read_entry(hid_t file, const char *name, char *text, size_t size) {
    text[0] = '\0';
    hid_t access = hdf5_dataset_access();
    H5Pset_elink_cb(access, refuse_link, NULL);
    hid_t dataset = H5Dopen2(file, dataset_under(PROVENANCE_GROUP, name).text, access);
    hid_t creation = H5Dget_create_plist(dataset);
    if (H5Pget_layout(creation) == H5D_CONTIGUOUS) {
        hdf5_text_dataset(dataset, text, size);
    }
    hdf5_close(creation);
    hdf5_close(dataset);
    hdf5_close(access);
}

bool hdf5_is_tomods(hid_t file) {
    char program[16];
    read_entry(file, "program", program, sizeof program);
    return strcmp(program, "tomod") == 0;
}

char *hdf5_read_provenance(hid_t file) {
    static const char *const IN_JSON[] = {"request", "result", "warnings"};
    char *text = hdf5_is_tomods(file) ? malloc(LONGEST_NOTES) : NULL;
    if (!text) {
        return NULL;
    }
    cJSON *record = cJSON_CreateObject();
    read_entry(file, "op", text, LONGEST_NOTES);
    json_set_text(record, "op", text);
    for (size_t i = 0; i < COUNT_OF(IN_JSON); i++) {
        Error unused;
        read_entry(file, IN_JSON[i], text, LONGEST_NOTES);
        cJSON *value = json_parse(text, strlen(text), &unused);
        json_set(record, IN_JSON[i], value ? value : cJSON_CreateNull());
    }
    free(text);
    text = json_print(record);
    cJSON_Delete(record);
    return text;
}

bool hdf5_file_is_tomods(const DataRoots *roots, const char *path) {
    Error unused;
    hid_t file = hdf5_open_file(roots, path, &unused);
    const bool is_tomods = file >= 0 && hdf5_is_tomods(file);
    hdf5_close(file);
    return is_tomods;
}

// An absolute name as HDF5 lists it, without repeated slashes, "." or a final slash.
static DatasetName normalised(const char *name) {
    DatasetName normal = {""};
    while (*(name += strspn(name, "/"))) {
        const int length = (int)strcspn(name, "/");
        if (length > 1 || *name != '.') {
            text_append(normal.text, sizeof normal.text, "/%.*s", length, name);
        }
        name += length;
    }
    return normal;
}

// Whether tomod writes `name` along with `dataset`, which may be the group of a CSR matrix.
static bool goes_with(const char *name, const char *dataset) {
    static const char *const PROVENANCE[] = {"program",    "version", "date",     "op",
                                             "parameters", "result",  "warnings", "request"};
    static const char *const MATRIX[] = {"data", "indices", "indptr", "shape"};
    bool found = strcmp(name, PART_PROVENANCE_LINK) == 0 ||
                 strcmp(name, dataset_beside(dataset, ANGLES_NAME).text) == 0;
    for (size_t i = 0; i < COUNT_OF(PROVENANCE); i++) {
        found = found || strcmp(name, dataset_under(PROVENANCE_GROUP, PROVENANCE[i]).text) == 0;
    }
    for (size_t i = 0; i < COUNT_OF(MATRIX); i++) {
        found = found || strcmp(name, dataset_under(dataset, MATRIX[i]).text) == 0;
    }
    return found;
}

typedef struct {
    DatasetName wanted, other;
    bool is_tomods;
} Search;

static herr_t find_other(hid_t root, const char *name, const H5L_info_t *link, void *context) {
    Search *search = context;
    hid_t group = link->type == H5L_TYPE_HARD ? H5Gopen2(root, name, H5P_DEFAULT) : H5I_INVALID_HID;
    hdf5_close(group);
    search->other = dataset_under("", name);
    return group < 0 && strcmp(search->other.text, search->wanted.text) != 0 &&
           !(search->is_tomods && goes_with(search->other.text, search->wanted.text));
}

bool hdf5_check_holds_only(const DataRoots *roots, const char *path, const char *dataset,
                           Error *error) {
    if (!hdf5_may_be(path)) {
        return true;
    }
    hid_t file = hdf5_open_file(roots, path, error);
    Search search = {normalised(dataset), .is_tomods = file >= 0 && hdf5_is_tomods(file)};
    const herr_t found = H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, find_other, &search);
    hdf5_close(file);
    if (found < 0) {
        return FAIL(error, ERROR_WOULD_OVERWRITE,
                    "%s exists and cannot be read, so it may hold other datasets than %.200s. "
                    "Choose another file.",
                    path, search.wanted.text);
    }
    return found == 0 ||
           FAIL(error, ERROR_WOULD_OVERWRITE,
                "%s holds %.200s, which would be lost, because tomod writes whole files and cannot "
                "add %.200s to one. Choose another file.",
                path, search.other.text, search.wanted.text);
}
