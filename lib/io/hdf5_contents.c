#include "lib/io/hdf5_contents.h"

#include "lib/io/file_array.h"
#include "lib/io/hdf5_common.h"
#include "lib/io/hdf5_dataset.h"
#include "lib/io/hdf5_links.h"

typedef struct {
    Hdf5Visitor visit;
    void *context;
} Walk;

// Asking a virtual dataset for its extent can open its sources, which nothing has admitted yet;
// so it is listed like a link.
static bool is_virtual(hid_t dataset) {
    hid_t creation = H5Dget_create_plist(dataset);
    bool virtual = H5Pget_layout(creation) == H5D_VIRTUAL;
    hdf5_close(creation);
    return virtual;
}

static bool describe(hid_t dataset, Hdf5Entry *entry) {
    StoredType stored;
    Error unused;
    hid_t file_type = H5Dget_type(dataset);
    hid_t type = hdf5_type_to_read(file_type, &stored);
    hdf5_close(file_type);
    hdf5_close(type);
    return type >= 0 && stored_type_dtype(stored, &entry->dtype) &&
           hdf5_dataset_shape(dataset, &entry->shape, &unused);
}

static herr_t visit_link(hid_t root, const char *name, const H5L_info_t *link, void *context) {
    const Walk *walk = context;
    char absolute[LONGEST_DATASET_NAME] = "";
    text_append(absolute, sizeof absolute, "/%s", name);
    const bool is_link = link->type != H5L_TYPE_HARD;
    hid_t access = hdf5_dataset_access();
    hid_t dataset = is_link ? H5I_INVALID_HID : H5Dopen2(root, name, access);
    Hdf5Entry entry = {.name = absolute};
    if (dataset >= 0) {
        entry.is_unknown = is_virtual(dataset);
    } else {
        // One that cannot be read may be the scan, and then no other must be taken for it.
        entry.is_unknown = is_link || hdf5_is_unreadable(root, name, access);
    }
    hdf5_close(access);
    if (entry.is_unknown || (dataset >= 0 && describe(dataset, &entry))) {
        walk->visit(walk->context, &entry);
    }
    hdf5_close(dataset);
    return 0;
}

bool hdf5_visit_contents(const Path *path, Hdf5Visitor visit, void *context, Error *error) {
    hid_t file = hdf5_open_file(path->text, error);
    bool ok = file >= 0 && (H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit_link,
                                     &(Walk){visit, context}) >= 0 ||
                            FAIL(error, ERROR_UNREADABLE_FILE, "%s is damaged (HDF5: %s).",
                                 path->text, hdf5_cause().text));
    hdf5_close(file);
    return ok;
}
