// HDF5 as a format, and the catalog of its files.

#include "lib/base/digest.h"
#include "lib/base/system.h"
#include "lib/format/growth.h"
#include "lib/format/hdf5/internal.h"

#include <string.h>

#define DEEPEST_LINKS 2 // Files may link to each other.

static void prepare(DataRoots *libraries) {
    hdf5_quiet();
    hdf5_register_codecs();
    hdf5_add_plugin_folders(libraries);
}

static bool recognises(const char *path, const char *head) {
    (void)head; // A user block may come first.
    return hdf5_may_be(path);
}

static bool open_file(Reader *reader, const char *dataset, Error *error) {
    (void)dataset;
    if (!(reader->state = allocate(1, sizeof(Hdf5Dataset), error))) {
        return false;
    }
    // What is opened while a writer closes the file may still lack its last frames.
    Path real;
    const bool had_writer = parser_growth()->is_allowed &&
                            path_resolve(reader->roots, reader->info.path.text, &real, error) &&
                            hdf5_has_swmr_writer(real.text);
    *hdf5_of(reader) =
        (Hdf5Dataset){hdf5_open_file(reader->roots, reader->info.path.text, error), H5I_INVALID_HID,
                      .memory_type = H5I_INVALID_HID, .had_writer = had_writer};
    return hdf5_of(reader)->file >= 0;
}

static bool describe(hid_t dataset, CatalogEntry *entry) {
    StoredType stored;
    Error unused;
    hid_t file_type = H5Dget_type(dataset);
    hid_t type = hdf5_type_to_read(file_type, &stored);
    hdf5_close(file_type);
    hdf5_close(type);
    return entry->is_known = type >= 0 && stored_type_dtype(stored, &entry->dtype) &&
                             hdf5_dataset_shape(dataset, &entry->shape, &unused);
}

// Two kinds of dataset are listed without being described. Asking a virtual dataset for its extent
// can open sources that are not checked yet. An unreadable dataset may be the scan, and then no
// other dataset must be taken for the scan.
static bool may_be_array(hid_t root, const char *name, CatalogEntry *entry) {
    hid_t access = hdf5_dataset_access();
    hid_t dataset = H5Dopen2(root, name, access);
    hid_t creation = H5Dget_create_plist(dataset);
    const bool may_be = dataset < 0
                            ? hdf5_is_unreadable(root, name, access)
                            : H5Pget_layout(creation) == H5D_VIRTUAL || describe(dataset, entry);
    hdf5_close(creation);
    hdf5_close(dataset);
    hdf5_close(access);
    return may_be;
}

typedef struct {
    const Reader *reader;
    Listing listing;
    CatalogVisitor visit;
    void *context;
    const char *group;  // from which the walk starts
    int depth;          // how many links led there
    DatasetName hidden; // what the names of the frames of the latest ALS group start with
} Walk;

// Describes an array by opening it.
static CatalogEntry find_als_array(const Reader *reader, const char *name) {
    Error unused;
    Reader *array =
        reader_open_as(reader->format, reader->roots, &reader->info.path, name, &unused);
    const CatalogEntry entry =
        array ? (CatalogEntry){name, .is_known = true, array->info.dtype, array->info.shape}
              : (CatalogEntry){.name = name};
    reader_close(array);
    return entry;
}

static void list_als_group(Walk *walk, const char *group) {
    walk->hidden = dataset_under(group, "");
    for (const char *const *array = ALS_ARRAYS; *array; array++) {
        const DatasetName name = dataset_under(group, *array);
        if (hdf5_als_has(walk->reader, name.text)) {
            const CatalogEntry entry = find_als_array(walk->reader, name.text);
            walk->visit(walk->context, &entry);
        }
    }
}

static herr_t visit_link(hid_t root, const char *name, const H5L_info_t *link, void *context);

// Returns whether the link leads to a group. The walk meets the target of a soft link anyway.
static bool enter_group(const Walk *walk, const char *name, const H5L_info_t *link) {
    hid_t group = hdf5_open_group(&(Hdf5Traversal){.roots = walk->reader->roots},
                                  hdf5_of(walk->reader)->file, name);
    if (group >= 0 && link->type == H5L_TYPE_EXTERNAL) {
        Walk inner = {walk->reader,  walk->listing, walk->visit,
                      walk->context, name,          .depth = walk->depth + 1};
        H5Lvisit(group, H5_INDEX_NAME, H5_ITER_INC, visit_link, &inner);
    }
    hdf5_close(group);
    return group >= 0;
}

static herr_t visit_link(hid_t root, const char *name, const H5L_info_t *link, void *context) {
    Walk *walk = context;
    const DatasetName absolute = dataset_under(walk->group, name);
    CatalogEntry entry = {absolute.text, .is_link = link->type != H5L_TYPE_HARD};
    const bool lists_arrays = walk->listing == LIST_ARRAYS;
    if (walk->hidden.text[0] && text_starts_with(entry.name, walk->hidden.text)) {
        return 0;
    }
    if (lists_arrays && !strchr(entry.name + 1, '/') &&
        hdf5_als_is_group(walk->reader, entry.name)) {
        list_als_group(walk, entry.name);
    } else if (!lists_arrays ||
               (entry.is_link ? walk->depth == DEEPEST_LINKS || !enter_group(walk, entry.name, link)
                              : may_be_array(root, name, &entry))) {
        walk->visit(walk->context, &entry);
    }
    return 0;
}

static bool list(const Reader *reader, Listing listing, CatalogVisitor visit, void *context,
                 Error *error) {
    const hid_t file = hdf5_of(reader)->file;
    Walk walk = {reader, listing, visit, context, .group = ""};
    return (listing == LIST_TOP_NAMES
                ? H5Literate(file, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_link, &walk)
                : H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit_link, &walk)) >= 0 ||
           FAIL(error, ERROR_UNREADABLE_FILE, "%s is damaged (HDF5: %s).", reader->info.path.text,
                hdf5_cause().text);
}

// Lookups do not stamp the files that they pass through, because the array is not read from them.
static bool has(const Reader *reader, const char *name) {
    return hdf5_has_link(&(Hdf5Traversal){.roots = reader->roots}, hdf5_of(reader)->file, name) ||
           hdf5_als_has(reader, name);
}

static hid_t open_if_any(const Reader *reader, const char *name) {
    Error unused;
    return hdf5_open_dataset(&(Hdf5Traversal){.roots = reader->roots}, hdf5_of(reader)->file, name,
                             &unused);
}

static CatalogEntry find(const Reader *reader, const char *name) {
    if (hdf5_als_has(reader, name)) {
        return find_als_array(reader, name);
    }
    CatalogEntry entry = {.name = name};
    hid_t dataset = open_if_any(reader, name);
    if (dataset >= 0 && describe(dataset, &entry)) {
        const Path holder = hdf5_file_of(dataset);
        entry.identity = digest_bytes(DIGEST_START + (uint64_t)hdf5_address_of(dataset),
                                      holder.text, strlen(holder.text));
    }
    hdf5_close(dataset);
    return entry;
}

static void append_numbers(hid_t object, const char *name, ShortText *value) {
    double numbers[3];
    hid_t attribute = hdf5_attribute_open(object, name);
    if (attribute < 0) {
        return;
    }
    hid_t type = H5Aget_type(attribute);
    hid_t space = H5Aget_space(attribute);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    if ((H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT) && count > 0 &&
        count <= 3 && H5Aread(attribute, H5T_NATIVE_DOUBLE, numbers) >= 0) {
        for (hssize_t i = 0; i < count; i++) {
            text_append(value->text, sizeof value->text, "%s%g", i ? " " : "", numbers[i]);
        }
    }
    hdf5_close(space);
    hdf5_close(type);
    hdf5_close(attribute);
}

static ShortText text(const Reader *reader, const char *name, const char *attribute) {
    ShortText value = {""};
    const bool is_own = strcmp(name, reader->info.dataset) == 0;
    hid_t dataset = is_own ? hdf5_of(reader)->dataset : open_if_any(reader, name);
    if (dataset < 0 && attribute) {
        dataset =
            hdf5_open_group(&(Hdf5Traversal){.roots = reader->roots}, hdf5_of(reader)->file, name);
    }
    if (dataset >= 0 && !attribute) {
        hdf5_text_dataset(dataset, value.text, sizeof value.text);
    } else if (dataset >= 0) {
        hdf5_text_attribute(dataset, attribute, value.text, sizeof value.text);
        append_numbers(dataset, attribute, &value);
    }
    hdf5_close(is_own ? H5I_INVALID_HID : dataset);
    return value;
}

static bool open_array(Reader *reader, Error *error) {
    return (hdf5_als_has(reader, reader->info.dataset) ? hdf5_als_open : hdf5_dataset_open)(reader,
                                                                                            error);
}

static bool find_segments(const Reader *reader, Segments *segments) {
    return (hdf5_of(reader)->blocks ? hdf5_virtual_segments : hdf5_chunk_segments)(reader,
                                                                                   segments);
}

const Format HDF5_FORMAT = {
    .name = "hdf5",
    .traits = {.has_datasets = true, .can_compress = true},
    .prepare = prepare,
    .recognises = recognises,
    .open = open_file,
    .close = hdf5_dataset_close,
    .find_segments = find_segments,
    .catalog = &(const CatalogMethods){list, has, find, text, open_array},
    .endings = {".h5", ".hdf5", ".nxs"},
    .begin = hdf5_write_begin,
    .finish = hdf5_write_finish,
    .release = hdf5_write_release,
    .is_tomods = hdf5_file_is_tomods,
    .check_holds_only = hdf5_check_holds_only,
};
