#include "lib/format/hdf5/links.h"

#include "lib/base/heartbeat.h"
#include "lib/base/numbers.h"
#include "lib/format/growth.h"
#include "lib/format/hdf5/internal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEEPEST_VIRTUAL_NESTING 8
// An SWMR reader tries again when a checksum fails, after a pause that starts at a nanosecond and
// doubles. So many attempts take a quarter of a second, and HDF5's own 100 would never end.
#define READ_ATTEMPTS 28

hid_t hdf5_open_file(const DataRoots *roots, const char *path, Error *error) {
    hdf5_quiet();
    heartbeat();
    Path real;
    if (!path_resolve(roots, path, &real, error) || !hdf5_check_no_writer(real.text, error)) {
        return H5I_INVALID_HID;
    }
    hid_t access = hdf5_read_access(roots);
    H5Pset_metadata_read_attempts(access, parser_growth()->is_allowed ? READ_ATTEMPTS : 1);
    hid_t file = H5Fopen(
        path, H5F_ACC_RDONLY | (parser_growth()->is_allowed ? H5F_ACC_SWMR_READ : 0), access);
    const ShortText cause = file < 0 ? hdf5_cause() : (ShortText){""};
    hdf5_close(access);
    if (file < 0) {
        if (hdf5_may_be(real.text)) {
            error_set(error, ERROR_UNREADABLE_FILE, "",
                      "%s is damaged, cut short or still being written (HDF5: %s).", path,
                      cause.text);
        } else {
            error_set(error, ERROR_UNREADABLE_FILE, "", "%s is not an HDF5 file.", path);
        }
    }
    return file;
}

// The name under which the object's file was opened, which may be a symbolic link.
static Path name_of_file(hid_t object) {
    Path name = {""};
    H5Fget_name(object, name.text, sizeof name.text);
    return name;
}

static Path resolved(const char *path) {
    Path real = {""};
    return realpath(path, real.text) ? real : path_join("/", path + (path[0] == '/'));
}

Path hdf5_file_of(hid_t object) {
    return resolved(name_of_file(object).text);
}

// Where HDF5 finds the file that `parent` refers to: as written if that is absolute, then beside
// the parent, which is how a scan that was moved still opens. If the parent is a symbolic link,
// HDF5 looks beside the link first, and beside the link's target last.
static Path locate_reference(const char *parent, const char *name) {
    const char *relative = name[0] == '/' ? path_name(name) : name;
    const Path places[] = {name[0] == '/' ? path_join("/", name + 1) : (Path){""},
                           path_join(path_folder(parent).text, relative)};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (access(places[i].text, F_OK) == 0) {
            return places[i];
        }
    }
    return path_join(path_folder(resolved(parent).text).text, relative);
}

static bool check_reference(const Hdf5Traversal *traversal, const char *parent, const char *name,
                            Path *found, Error *error) {
    const Path place = locate_reference(parent, name);
    Path real;
    if (path_resolve_file(traversal->roots, place.text, &real, error)) {
        *found = path_keeping_link(traversal->roots, place.text, &real);
        return stamps_add(traversal->stamps, real.text, error) &&
               stamps_add(traversal->stamps, found->text, error) &&
               hdf5_check_no_writer(real.text, error);
    }
    if (error->code == ERROR_NO_SUCH_FILE) {
        return FAIL(error, ERROR_NO_SUCH_FILE,
                    "%s keeps its data in \"%s\", which is missing. Copy that file too.", parent,
                    name);
    }
    return FAIL(error, error->code, "%s refers to another file: %s", parent, error->message);
}

typedef struct {
    const Hdf5Traversal *traversal;
    Error *error;
    bool refused;
} LinkGuard;

// NOLINTBEGIN(readability-non-const-parameter): HDF5 fixes the signature
static herr_t guard_link(const char *parent, const char *group, const char *child,
                         const char *object, unsigned *flags, hid_t access, void *context) {
    (void)group, (void)object, (void)flags, (void)access;
    LinkGuard *guard = context;
    Path found;
    guard->refused = !check_reference(guard->traversal, parent, child, &found, guard->error);
    return guard->refused ? -1 : 0;
}
// NOLINTEND(readability-non-const-parameter)

static hid_t guarded_access(LinkGuard *guard) {
    hid_t access = hdf5_dataset_access();
    H5Pset_elink_cb(access, guard_link, guard);
    return access;
}

bool hdf5_has_link(const Hdf5Traversal *traversal, hid_t file, const char *name) {
    Error unused;
    LinkGuard guard = {traversal, &unused, false};
    hid_t access = guarded_access(&guard);
    bool exists = H5Lexists(file, name, access) > 0;
    hdf5_close(access);
    return exists;
}

hid_t hdf5_open_group(const Hdf5Traversal *traversal, hid_t file, const char *name) {
    Error unused;
    LinkGuard guard = {traversal, &unused, false};
    hid_t access = H5Pcreate(H5P_GROUP_ACCESS);
    H5Pset_elink_cb(access, guard_link, &guard);
    hid_t group = H5Gopen2(file, name, access);
    hdf5_close(access);
    return group;
}

bool hdf5_find_external_file(const Hdf5Traversal *traversal, hid_t dataset, const char *name,
                             Path *real, Error *error) {
    Path found;
    return check_reference(traversal, name_of_file(dataset).text, name, &found, error) &&
           path_resolve(traversal->roots, found.text, real, error);
}

// A source smaller than its mapping also reads as fill values.
static bool check_source_extent(hid_t creation, size_t index, hid_t source, const char *name,
                                Error *error) {
    hid_t target = H5Pget_virtual_vspace(creation, index);
    hid_t mapped = H5Pget_virtual_srcspace(creation, index);
    hid_t actual = H5Dget_space(source);
    hsize_t first[H5S_MAX_RANK];
    hsize_t last[H5S_MAX_RANK];
    hsize_t dims[H5S_MAX_RANK];
    int ndim = H5Sget_simple_extent_dims(actual, dims, NULL);
    hssize_t wanted = H5Sget_select_npoints(target);
    bool unlimited = wanted < 0;
    bool fits = unlimited || wanted <= H5Sget_simple_extent_npoints(actual);
    if (!unlimited && H5Sget_select_type(mapped) == H5S_SEL_HYPERSLABS &&
        H5Sget_simple_extent_ndims(mapped) == ndim &&
        H5Sget_select_bounds(mapped, first, last) >= 0) {
        for (int axis = 0; axis < ndim; axis++) {
            fits = fits && last[axis] < dims[axis];
        }
    }
    hdf5_close(actual);
    hdf5_close(mapped);
    hdf5_close(target);
    return fits || FAIL(error, ERROR_UNREADABLE_FILE,
                        "%s in %s is smaller than the virtual dataset that maps it expects. Is the "
                        "scan complete?",
                        name, hdf5_file_of(source).text);
}

// Turns %% into %. False if the name is a pattern.
static bool unescape(char *name) {
    char *to = name;
    for (; *name; *to++ = *name++) {
        if (*name == '%' && *++name != '%') {
            return false;
        }
    }
    *to = '\0';
    return true;
}

bool hdf5_find_virtual_source(const Hdf5Traversal *traversal, hid_t virtual, hid_t creation,
                              size_t index, Path *path, char dataset[LONGEST_DATASET_NAME],
                              Error *error) {
    const Path parent = name_of_file(virtual);
    Path name = {""};
    dataset[0] = '\0';
    H5Pget_virtual_filename(creation, index, name.text, sizeof name.text);
    H5Pget_virtual_dsetname(creation, index, dataset, LONGEST_DATASET_NAME);
    if (!unescape(name.text) || !unescape(dataset)) {
        return FAIL(
            error, ERROR_UNREADABLE_FILE,
            "%s has a virtual dataset whose sources are the pattern \"%s\", so missing ones "
            "cannot be told. Map each source by name.",
            parent.text, name.text);
    }
    *path = parent;
    return strcmp(name.text, ".") == 0 ||
           check_reference(traversal, parent.text, name.text, path, error);
}

bool hdf5_check_virtual_source(const Hdf5Traversal *traversal, hid_t virtual, hid_t creation,
                               size_t index, Error *error) {
    Path real;
    char dataset[LONGEST_DATASET_NAME];
    if (!hdf5_find_virtual_source(traversal, virtual, creation, index, &real, dataset, error)) {
        return false;
    }
    hid_t file = hdf5_open_file(traversal->roots, real.text, error);
    const Hdf5Traversal deeper = {traversal->roots, traversal->stamps, traversal->depth + 1};
    hid_t source = file < 0 ? file : hdf5_open_dataset(&deeper, file, dataset, error);
    bool ok = source >= 0 && check_source_extent(creation, index, source, dataset, error);
    hdf5_close(source);
    hdf5_close(file);
    return ok;
}

static bool check_storage(const Hdf5Traversal *traversal, hid_t dataset, Error *error) {
    Path holder = hdf5_file_of(dataset);
    Path real;
    if (traversal->depth > DEEPEST_VIRTUAL_NESTING) {
        return FAIL(error, ERROR_UNREADABLE_FILE, "The virtual datasets in %s map each other.",
                    holder.text);
    }
    hid_t creation = H5Dget_create_plist(dataset);
    bool ok = path_resolve_file(traversal->roots, holder.text, &real, error) &&
              stamps_add(traversal->stamps, real.text, error) &&
              hdf5_check_external(traversal, dataset, creation, error);
    size_t sources = 0;
    // growing.c checks the sources of a dataset that may not have them all yet.
    if (H5Pget_layout(creation) == H5D_VIRTUAL &&
        !(parser_growth()->is_allowed && traversal->depth == 0)) {
        H5Pget_virtual_count(creation, &sources);
    }
    for (size_t i = 0; ok && i < sources; i++) {
        ok = hdf5_check_virtual_source(traversal, dataset, creation, i, error);
    }
    hdf5_close(creation);
    return ok;
}

// Call this straight after the dataset has failed to open, while HDF5 still has the cause.
static void explain_absence(hid_t file, const char *name, hid_t access, Error *error) {
    const ShortText cause = hdf5_cause();
    if (strstr(cause.text, "bad version")) {
        error_set(error, ERROR_UNREADABLE_FILE, "",
                  "%s lists \"%.300s\", but its header is too new for tomod's HDF5 %d.%d, or "
                  "damaged. Build tomod with a newer HDF5, or write the file for an older one: in "
                  "h5py, with libver=\"v110\" and not \"latest\".",
                  hdf5_file_of(file).text, name, H5_VERS_MAJOR, H5_VERS_MINOR);
    } else if (strstr(cause.text, "checksum") || hdf5_is_unreadable(file, name, access)) {
        error_set(error, ERROR_UNREADABLE_FILE, "",
                  "%s lists \"%.300s\", but its header is damaged (HDF5: %s). Copy the file again.",
                  hdf5_file_of(file).text, name, cause.text);
    } else {
        error_set(error, ERROR_NO_SUCH_DATASET, "", "%s has no dataset \"%.300s\".",
                  hdf5_file_of(file).text, name);
    }
}

hid_t hdf5_open_dataset(const Hdf5Traversal *traversal, hid_t file, const char *name,
                        Error *error) {
    LinkGuard guard = {traversal, error, false};
    hid_t access = guarded_access(&guard);
    hid_t dataset = H5Dopen2(file, name, access);
    if (dataset < 0 && !guard.refused) {
        explain_absence(file, name, access, error);
    }
    hdf5_close(access);
    if (dataset >= 0 && !check_storage(traversal, dataset, error)) {
        hdf5_close(dataset);
        return H5I_INVALID_HID;
    }
    return dataset;
}
