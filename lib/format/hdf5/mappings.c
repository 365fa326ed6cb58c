// Reading any virtual dataset, one mapping at a time. HDF5 itself would keep every source open, and
// give fill values for a source that it cannot open.

#include "lib/format/hdf5/internal.h"

// A mapping pairs the elements of two selections, in order.
typedef struct {
    hid_t target; // in the virtual dataset
    hid_t source;
} Mapping;

// A regular selection that repeats without end along one axis.
typedef struct {
    int ndim, axis;
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
} UnlimitedSelection;

static bool is_unlimited(hid_t space, UnlimitedSelection *pattern) {
    *pattern = (UnlimitedSelection){.ndim = H5Sget_simple_extent_ndims(space), .axis = -1};
    if (H5Sget_select_type(space) == H5S_SEL_HYPERSLABS && H5Sis_regular_hyperslab(space) > 0 &&
        H5Sget_regular_hyperslab(space, pattern->start, pattern->stride, pattern->count,
                                 pattern->block) >= 0) {
        for (int axis = 0; axis < pattern->ndim; axis++) {
            if (pattern->count[axis] == H5S_UNLIMITED || pattern->block[axis] == H5S_UNLIMITED) {
                pattern->axis = axis;
            }
        }
    }
    if (pattern->axis >= 0 && pattern->block[pattern->axis] == H5S_UNLIMITED) {
        pattern->stride[pattern->axis] = pattern->block[pattern->axis] = 1;
    }
    return pattern->axis >= 0;
}

// How many indices the pattern has along its unlimited axis, within the extent of the space.
static hsize_t length_within(hid_t space, const UnlimitedSelection *pattern) {
    hsize_t dims[H5S_MAX_RANK];
    H5Sget_simple_extent_dims(space, dims, NULL);
    const int axis = pattern->axis;
    const hsize_t span = dims[axis] > pattern->start[axis] ? dims[axis] - pattern->start[axis] : 0;
    const hsize_t rest = span % pattern->stride[axis];
    return span / pattern->stride[axis] * pattern->block[axis] +
           (rest < pattern->block[axis] ? rest : pattern->block[axis]);
}

// Selects the first `length` indices of the pattern: whole blocks, and then part of one.
static bool select_leading(hid_t space, UnlimitedSelection pattern, hsize_t length) {
    const int axis = pattern.axis;
    pattern.count[axis] = length / pattern.block[axis];
    bool ok = H5Sselect_hyperslab(space, H5S_SELECT_SET, pattern.start, pattern.stride,
                                  pattern.count, pattern.block) >= 0;
    pattern.start[axis] += pattern.count[axis] * pattern.stride[axis];
    pattern.block[axis] = length % pattern.block[axis];
    pattern.count[axis] = 1;
    return ok && H5Sselect_hyperslab(space, H5S_SELECT_OR, pattern.start, pattern.stride,
                                     pattern.count, pattern.block) >= 0;
}

static bool bound_selections(const Mapping *mapping) {
    UnlimitedSelection target;
    UnlimitedSelection source;
    if (is_unlimited(mapping->target, &target) && is_unlimited(mapping->source, &source)) {
        const hsize_t length = length_within(mapping->source, &source);
        return length <= length_within(mapping->target, &target) &&
               select_leading(mapping->source, source, length) &&
               select_leading(mapping->target, target, length);
    }
    // A source that is mapped whole may have grown since. Only its first frames are mapped.
    const hssize_t wanted = H5Sget_select_npoints(mapping->target);
    const hssize_t present = H5Sget_select_npoints(mapping->source);
    hsize_t dims[H5S_MAX_RANK];
    if (present > wanted && H5Sget_select_type(mapping->source) == H5S_SEL_ALL &&
        H5Sget_simple_extent_dims(mapping->source, dims, NULL) > 0) {
        dims[0] = (hsize_t)wanted / ((hsize_t)present / dims[0]);
        H5Sselect_hyperslab(mapping->source, H5S_SELECT_SET, (hsize_t[H5S_MAX_RANK]){0}, NULL, dims,
                            NULL);
    }
    return H5Sget_select_npoints(mapping->source) == wanted;
}

// Gives both selections their present extents, and the same finite number of elements.
static bool bound_mapping(const Mapping *mapping, hid_t virtual, hid_t source) {
    const hid_t extents[] = {H5Dget_space(virtual), H5Dget_space(source)};
    const bool ok = H5Sextent_copy(mapping->target, extents[0]) >= 0 &&
                    H5Sextent_copy(mapping->source, extents[1]) >= 0 && bound_selections(mapping);
    hdf5_close(extents[0]);
    hdf5_close(extents[1]);
    return ok;
}

int64_t hdf5_mapped_count(hid_t virtual, hid_t creation, size_t index, hid_t source) {
    const Mapping mapping = {H5Pget_virtual_vspace(creation, index),
                             H5Pget_virtual_srcspace(creation, index)};
    const int64_t count =
        bound_mapping(&mapping, virtual, source) ? H5Sget_select_npoints(mapping.target) : 0;
    hdf5_close(mapping.source);
    hdf5_close(mapping.target);
    return count;
}

typedef struct {
    const DataRoots *roots;
    hid_t dataset, type, in_memory, in_file;
    void *elements;
} Reading;

static bool cannot_read(hid_t dataset, const char *cause, Error *error) {
    char name[LONGEST_DATASET_NAME] = "";
    H5Iget_name(dataset, name, sizeof name);
    return FAIL(error, ERROR_UNREADABLE_FILE, "Cannot read %s in %s (HDF5: %s).", name,
                hdf5_file_of(dataset).text, cause);
}

static bool read_source(const Reading *reading, const Mapping *mapping, hid_t source,
                        Error *error) {
    if (!bound_mapping(mapping, reading->dataset, source)) {
        return cannot_read(source, "its shape does not fit the virtual dataset that maps it",
                           error);
    }
    hid_t in_source =
        H5Sselect_project_intersection(mapping->target, mapping->source, reading->in_file);
    hid_t in_memory =
        H5Sselect_project_intersection(reading->in_file, reading->in_memory, mapping->target);
    const bool ok = in_source >= 0 && in_memory >= 0
                        ? hdf5_read_selection(reading->roots, source, reading->type, in_memory,
                                              in_source, reading->elements, error)
                        : cannot_read(reading->dataset, hdf5_cause().text, error);
    hdf5_close(in_memory);
    hdf5_close(in_source);
    return ok;
}

static bool may_touch(hid_t target, hid_t wanted) {
    hsize_t first[H5S_MAX_RANK];
    hsize_t last[H5S_MAX_RANK];
    UnlimitedSelection unused;
    return H5Sget_simple_extent_ndims(wanted) == 0 || is_unlimited(target, &unused) ||
           H5Sget_select_bounds(wanted, first, last) < 0 ||
           H5Sselect_intersect_block(target, first, last) != 0;
}

static bool read_mapping(const Reading *reading, hid_t creation, size_t index, Error *error) {
    Mapping mapping = {H5Pget_virtual_vspace(creation, index), H5I_INVALID_HID};
    bool ok = true;
    if (may_touch(mapping.target, reading->in_file)) {
        // The reader has stamped the files already.
        const Hdf5Traversal traversal = {.roots = reading->roots};
        Path path;
        char name[LONGEST_DATASET_NAME];
        hid_t file = hdf5_find_virtual_source(&traversal, reading->dataset, creation, index, &path,
                                              name, error)
                         ? hdf5_open_file(reading->roots, path.text, error)
                         : H5I_INVALID_HID;
        hid_t source = file >= 0 ? hdf5_open_dataset(&traversal, file, name, error) : file;
        mapping.source = H5Pget_virtual_srcspace(creation, index);
        ok = source >= 0 && read_source(reading, &mapping, source, error);
        hdf5_close(source);
        hdf5_close(file);
    }
    hdf5_close(mapping.source);
    hdf5_close(mapping.target);
    return ok;
}

// Elements that no mapping covers get the fill value.
static bool read_virtual(const Reading *reading, hid_t creation, Error *error) {
    long double fill[2] = {0};
    size_t count = 0;
    H5Pget_fill_value(creation, reading->type, fill);
    bool ok =
        (H5Pget_virtual_count(creation, &count) >= 0 &&
         H5Dfill(fill, reading->type, reading->elements, reading->type, reading->in_memory) >= 0) ||
        cannot_read(reading->dataset, hdf5_cause().text, error);
    for (size_t index = 0; ok && index < count; index++) {
        ok = read_mapping(reading, creation, index, error);
    }
    return ok;
}

static bool read_stored(const Reading *reading, hid_t stored, Error *error) {
    return H5Dread(stored, reading->type, reading->in_memory, reading->in_file, H5P_DEFAULT,
                   reading->elements) >= 0 ||
           cannot_read(reading->dataset, hdf5_cause().text, error);
}

static bool read_external(const Reading *reading, hid_t creation, Error *error) {
    ExternalTwin twin;
    const bool ok = hdf5_external_open(reading->roots, reading->dataset, creation, &twin, error) &&
                    read_stored(reading, twin.dataset, error);
    hdf5_external_close(&twin);
    return ok;
}

bool hdf5_read_selection(const DataRoots *roots, hid_t dataset, hid_t type, hid_t in_memory,
                         hid_t in_file, void *elements, Error *error) {
    if (H5Sget_select_npoints(in_file) == 0) {
        return true;
    }
    hid_t creation = H5Dget_create_plist(dataset);
    const Reading reading = {roots, dataset, type, in_memory, in_file, elements};
    const bool ok = H5Pget_layout(creation) == H5D_VIRTUAL ? read_virtual(&reading, creation, error)
                    : H5Pget_external_count(creation) > 0 ? read_external(&reading, creation, error)
                                                          : read_stored(&reading, dataset, error);
    hdf5_close(creation);
    return ok;
}
