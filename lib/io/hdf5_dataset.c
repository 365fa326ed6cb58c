#include "lib/io/hdf5_dataset.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/io/hdf5_bands.h"
#include "lib/io/hdf5_choice.h"
#include "lib/io/hdf5_chunks.h"
#include "lib/io/hdf5_common.h"
#include "lib/io/hdf5_filters.h"
#include "lib/io/hdf5_header.h"
#include "lib/io/hdf5_mappings.h"
#include "lib/io/hdf5_provenance.h"
#include "lib/io/hdf5_text.h"
#include "lib/io/hdf5_virtual.h"
#include "lib/io/kept.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool hdf5_may_be(const char *path) {
    hdf5_quiet();
    return H5Fis_hdf5(path) != 0;
}

bool hdf5_dataset_shape(hid_t dataset, Shape *shape, Error *error) {
    hid_t space = H5Dget_space(dataset);
    hsize_t dims[H5S_MAX_RANK];
    int ndim = H5Sget_simple_extent_dims(space, dims, NULL);
    bool is_null = H5Sget_simple_extent_type(space) == H5S_NULL;
    hdf5_close(space);
    if (ndim < 0 || ndim > MAX_DIMS) {
        return FAIL(error, ERROR_TOO_LARGE, "An array can have at most %d axes.", MAX_DIMS);
    }
    *shape = (Shape){.ndim = is_null ? 1 : ndim};
    for (int axis = 0; axis < ndim; axis++) {
        shape->dims[axis] = (int64_t)dims[axis];
    }
    return shape_check(shape, error);
}

Shape hdf5_shape_if_any(hid_t dataset) {
    Error unused;
    Shape shape = {0};
    if (dataset >= 0) {
        hdf5_dataset_shape(dataset, &shape, &unused);
    }
    return shape;
}

static bool read_hyperslab(const FileArray *file, const Box *box, void *stored, Error *error) {
    hsize_t starts[MAX_DIMS];
    hsize_t steps[MAX_DIMS];
    hsize_t counts[MAX_DIMS];
    for (int axis = 0; axis < box->ndim; axis++) {
        starts[axis] = (hsize_t)box->ranges[axis].start;
        steps[axis] = (hsize_t)box->ranges[axis].step;
        counts[axis] = (hsize_t)box->ranges[axis].count;
    }
    const Hdf5Dataset *hdf5 = file->hdf5;
    hid_t in_file = H5Dget_space(hdf5->dataset);
    hid_t in_memory = H5Screate_simple(box->ndim, counts, NULL);
    if (box->ndim > 0) {
        H5Sselect_hyperslab(in_file, H5S_SELECT_SET, starts, steps, counts, NULL);
    }
    const bool ok = hdf5_read_selection(hdf5->roots, hdf5->dataset, hdf5->memory_type, in_memory,
                                        in_file, stored, error);
    hdf5_close(in_memory);
    hdf5_close(in_file);
    return ok;
}

static bool read_through_library(const FileArray *file, const Box *box, void *dense, Error *error) {
    hdf5_quiet();
    const StoredType type = file->raw.stored;
    if (stored_type_is_native(type)) {
        return read_hyperslab(file, box, dense, error);
    }
    void *stored = allocate_pages(box_count(box) * type.size, error);
    bool ok = stored && read_hyperslab(file, box, stored, error) &&
              stored_type_convert(type, stored, 1, dense, box_count(box), error);
    free(stored);
    return ok;
}

static bool read_decoded(const FileArray *file, const Box *box, void *dense, Error *error) {
    const bool is_band = file->banding != BANDS_NONE && file->kept && file->kept->reads_bands;
    return (is_band ? hdf5_bands_read : hdf5_chunks_read)(file, box, dense, error);
}

static bool refuse_damaged(const FileArray *file, const char *cause, Error *error) {
    return FAIL(error, ERROR_UNREADABLE_FILE, "%s in %s is damaged: %s. Copy the file again.",
                file->dataset, file->path.text, cause);
}

// Lets pread stand in for HDF5.
static bool open_raw(FileArray *file, Error *error) {
    const haddr_t offset = H5Dget_offset(file->hdf5->dataset);
    if (offset > INT64_MAX / 2) {
        return refuse_damaged(file, "its values lie outside any file", error);
    }
    file->read = file_array_read_raw;
    file->raw.path = file->hdf5->holder.text;
    file->raw.offset = (int64_t)offset;
    file->raw.shape = file->shape;
    file->raw.descriptor = open(file->raw.path, O_RDONLY | O_CLOEXEC);
    return file->raw.descriptor >= 0 || FAIL_ERRNO(error, errno, "Cannot open %s", file->raw.path);
}

// Without a filter, HDF5 would read on past the end of what is stored.
static bool check_storage(const FileArray *file, double elements, Error *error) {
    hid_t type = H5Dget_type(file->hdf5->dataset);
    const double bytes = elements * (double)H5Tget_size(type);
    hdf5_close(type);
    return (double)H5Dget_storage_size(file->hdf5->dataset) >= bytes ||
           refuse_damaged(file, "it stores less than its shape needs", error);
}

static bool describe_chunks(FileArray *file, hid_t creation, Error *error) {
    hsize_t chunk[MAX_DIMS];
    hsize_t written = 0;
    double chunks = 1;
    double elements = 1; // in each
    for (int axis = H5Pget_chunk(creation, MAX_DIMS, chunk) - 1; axis >= 0; axis--) {
        chunks *= (double)divide_up(file->shape.dims[axis], (int64_t)chunk[axis]);
        elements *= (double)chunk[axis];
        file->grain.dims[axis] = (int64_t)chunk[axis];
    }
    file->grain.ndim = H5Pget_nfilters(creation) > 0 ? file->shape.ndim : 0;
    hid_t space = H5Dget_space(file->hdf5->dataset);
    if (H5Dget_num_chunks(file->hdf5->dataset, space, &written) >= 0) {
        file->unwritten = fmax(1 - (double)written / chunks, 0);
    }
    hdf5_close(space);
    return file->grain.ndim > 0 || check_storage(file, (double)written * elements, error);
}

// Goes round the library, and so round its lock, where the stored bytes need no help from it.
static bool choose_reader(FileArray *file, hid_t creation, bool has_usual_type, Error *error) {
    const H5D_layout_t layout = H5Pget_layout(creation);
    if (layout == H5D_VIRTUAL) {
        const bool ok = hdf5_virtual_describe(file, creation, error);
        file->read = file->hdf5->blocks ? hdf5_virtual_read : file->read;
        return ok;
    }
    if (layout == H5D_CHUNKED) {
        const bool ok = describe_chunks(file, creation, error);
        if (has_usual_type && file->unwritten == 0 &&
            hdf5_find_codecs(creation, &file->hdf5->filters)) {
            file->read = read_decoded;
            hdf5_bands_describe(file);
        }
        return ok;
    }
    file->unwritten = H5Dget_storage_size(file->hdf5->dataset) == 0;
    return file->unwritten > 0 ||
           (check_storage(file, (double)shape_count(&file->shape), error) &&
            (layout != H5D_CONTIGUOUS || H5Pget_external_count(creation) > 0 || !has_usual_type ||
             open_raw(file, error)));
}

// Whether there is an attribute of just so many numbers.
static bool read_numbers(hid_t object, const char *name, double *values, int count) {
    hid_t attribute = hdf5_attribute_open(object, name);
    if (attribute < 0) {
        return false;
    }
    hid_t space = H5Aget_space(attribute);
    const bool ok = H5Sget_simple_extent_npoints(space) == count &&
                    H5Aread(attribute, H5T_NATIVE_DOUBLE, values) >= 0;
    hdf5_close(space);
    hdf5_close(attribute);
    return ok;
}

static bool describe(FileArray *file, Error *error) {
    Hdf5Dataset *hdf5 = file->hdf5;
    hid_t file_type = H5Dget_type(hdf5->dataset);
    hid_t creation = H5Dget_create_plist(hdf5->dataset);
    hdf5->holder = hdf5_file_of(hdf5->dataset);
    hdf5->memory_type = hdf5_type_to_read(file_type, &file->raw.stored);
    hdf5_text_attribute(hdf5->dataset, "units", file->units, sizeof file->units);
    if (!file->units[0]) { // as older ESRF files spell it
        hdf5_text_attribute(hdf5->dataset, "unit", file->units, sizeof file->units);
    }
    double voxel[3];
    if (read_numbers(hdf5->dataset, "element_size_um", voxel, 3) && voxel[0] == voxel[1] &&
        voxel[0] == voxel[2] && voxel[0] > 0) {
        file->voxel_um = voxel[0];
    }
    // Other programs use the name "range" too, for other purposes.
    hid_t holder = H5Iget_file_id(hdf5->dataset);
    if (read_numbers(hdf5->dataset, "range", file->range, 2) &&
        (H5Aexists(hdf5->dataset, "range_units") > 0 || hdf5_is_tomods(holder))) {
        hdf5_text_attribute(hdf5->dataset, "range_units", file->units, sizeof file->units);
        file->calibration = calibration_of_range(file_array_stored_dtype(file), file->range);
    }
    hdf5_close(holder);
    file->format = "hdf5";
    file->read = read_through_library;
    bool ok = ((hdf5->memory_type >= 0 && stored_type_dtype(file->raw.stored, &file->dtype)) ||
               FAIL(error, ERROR_UNSUPPORTED_TYPE, "%s in %s does not hold numbers.", file->dataset,
                    file->path.text)) &&
              hdf5_dataset_shape(hdf5->dataset, &file->shape, error) &&
              hdf5_check_filters(creation, file->dataset, file->path.text, error) &&
              (shape_count(&file->shape) == 0 ||
               choose_reader(file, creation, H5Tequal(file_type, hdf5->memory_type) > 0, error));
    hdf5_close(creation);
    hdf5_close(file_type);
    return ok;
}

bool hdf5_dataset_open(FileArray *file, const DataRoots *roots, const char *name, Error *error) {
    file->hdf5 = allocate(1, sizeof *file->hdf5, error);
    if (!file->hdf5) {
        return false;
    }
    file->hdf5->dataset = file->hdf5->memory_type = H5I_INVALID_HID;
    file->hdf5->roots = roots;
    file->hdf5->file = hdf5_open_file(file->path.text, error);
    if (name && snprintf(file->dataset, sizeof file->dataset, "%s%s", name[0] == '/' ? "" : "/",
                         name) >= LONGEST_DATASET_NAME) {
        return FAIL(error, ERROR_TOO_LARGE, "A dataset's name can have at most %d bytes.",
                    LONGEST_DATASET_NAME - 1);
    }
    Hdf5Trail trail = {roots, &file->stamps};
    return file->hdf5->file >= 0 && hdf5_choose_dataset(file, &trail, error) &&
           (hdf5_header_is_sound(file->hdf5->dataset) ||
            refuse_damaged(file, "the sizes in its header disagree", error)) &&
           describe(file, error);
}

void hdf5_dataset_close(Hdf5Dataset *hdf5) {
    if (hdf5) {
        hdf5_virtual_free(hdf5->blocks);
        hdf5_close(hdf5->memory_type);
        hdf5_close(hdf5->dataset);
        hdf5_close(hdf5->file);
        free(hdf5);
    }
}
