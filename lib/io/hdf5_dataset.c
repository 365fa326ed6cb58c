#include "lib/io/hdf5_dataset.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/io/hdf5_common.h"
#include "lib/io/hdf5_contents.h"
#include "lib/io/hdf5_links.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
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

static bool open_named(FileArray *file, const Hdf5Trail *trail, Error *error) {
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

// HDF5 itself notices a missing filter only when it reads, and does not name it.
static bool check_filters(const FileArray *file, hid_t creation, Error *error) {
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char name[64] = "";
        size_t settings = 0;
        H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, &settings, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0) {
            return FAIL(error, ERROR_UNREADABLE_FILE,
                        "%s in %s is compressed with HDF5 filter %d (%s), which is not installed. "
                        "Install its plugin, or set HDF5_PLUGIN_PATH to the folder that has it.",
                        file->dataset, file->path.text, filter, name[0] ? name : "unnamed");
        }
    }
    return true;
}

// Lets pread stand in for HDF5 where the bytes in the file are the array's own.
static bool open_raw(FileArray *file, hid_t creation, hid_t file_type, Error *error) {
    Hdf5Dataset *hdf5 = file->hdf5;
    if (H5Pget_layout(creation) != H5D_CONTIGUOUS || H5Pget_external_count(creation) > 0 ||
        H5Tequal(file_type, hdf5->memory_type) <= 0 || H5Dget_storage_size(hdf5->dataset) == 0) {
        return true;
    }
    hdf5->holder = hdf5_file_of(hdf5->dataset);
    file->raw.path = hdf5->holder.text;
    file->raw.offset = (int64_t)H5Dget_offset(hdf5->dataset);
    file->raw.shape = file->shape;
    file->raw.descriptor = open(hdf5->holder.text, O_RDONLY | O_CLOEXEC);
    return file->raw.descriptor >= 0 || FAIL_ERRNO(error, errno, "Cannot open %s", file->raw.path);
}

static double mapped_elements(hid_t creation) {
    size_t count = 0;
    double elements = 0;
    H5Pget_virtual_count(creation, &count);
    for (size_t i = 0; i < count; i++) {
        hid_t target = H5Pget_virtual_vspace(creation, i);
        const hssize_t points = H5Sget_select_npoints(target); // fails for an unlimited mapping
        elements += points < 0 ? INFINITY : (double)points;
        hdf5_close(target);
    }
    return elements;
}

static double written_share(const FileArray *file, hid_t creation) {
    hid_t dataset = file->hdf5->dataset;
    if (H5Pget_layout(creation) == H5D_VIRTUAL) {
        return mapped_elements(creation) / (double)shape_count(&file->shape);
    }
    if (H5Pget_layout(creation) != H5D_CHUNKED) {
        return H5Dget_storage_size(dataset) > 0;
    }
    hsize_t chunk[MAX_DIMS];
    hsize_t written = 0;
    double chunks = 1;
    for (int axis = H5Pget_chunk(creation, MAX_DIMS, chunk) - 1; axis >= 0; axis--) {
        chunks *= (double)divide_up(file->shape.dims[axis], (int64_t)chunk[axis]);
    }
    hid_t space = H5Dget_space(dataset);
    const bool counted = H5Dget_num_chunks(dataset, space, &written) >= 0;
    hdf5_close(space);
    return counted ? (double)written / chunks : 1;
}

static bool describe(FileArray *file, Error *error) {
    Hdf5Dataset *hdf5 = file->hdf5;
    hid_t file_type = H5Dget_type(hdf5->dataset);
    hid_t creation = H5Dget_create_plist(hdf5->dataset);
    hdf5->memory_type = hdf5_type_to_read(file_type, &file->raw.stored);
    hdf5_text_attribute(hdf5->dataset, "units", file->units, sizeof file->units);
    bool ok = ((hdf5->memory_type >= 0 && stored_type_dtype(file->raw.stored, &file->dtype)) ||
               FAIL(error, ERROR_UNSUPPORTED_TYPE, "%s in %s does not hold numbers.", file->dataset,
                    file->path.text)) &&
              hdf5_dataset_shape(hdf5->dataset, &file->shape, error) &&
              check_filters(file, creation, error) && open_raw(file, creation, file_type, error);
    if (ok && shape_count(&file->shape) > 0) {
        file->unwritten = fmax(1 - written_share(file, creation), 0);
    }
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
    file->hdf5->file = hdf5_open_file(file->path.text, error);
    if (name && snprintf(file->dataset, sizeof file->dataset, "%s%s", name[0] == '/' ? "" : "/",
                         name) >= LONGEST_DATASET_NAME) {
        return FAIL(error, ERROR_TOO_LARGE, "A dataset's name can have at most %d bytes.",
                    LONGEST_DATASET_NAME - 1);
    }
    Hdf5Trail trail = {roots, &file->stamps};
    return file->hdf5->file >= 0 && (name || choose_dataset(file, &trail, error)) &&
           open_named(file, &trail, error) && describe(file, error);
}

void hdf5_dataset_close(Hdf5Dataset *hdf5) {
    if (hdf5) {
        hdf5_close(hdf5->memory_type);
        hdf5_close(hdf5->dataset);
        hdf5_close(hdf5->file);
        free(hdf5);
    }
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
    bool ok =
        ((box->ndim == 0 ||
          H5Sselect_hyperslab(in_file, H5S_SELECT_SET, starts, steps, counts, NULL) >= 0) &&
         H5Dread(hdf5->dataset, hdf5->memory_type, in_memory, in_file, H5P_DEFAULT, stored) >= 0) ||
        FAIL(error, ERROR_UNREADABLE_FILE, "Cannot read %s in %s (HDF5: %s).", file->dataset,
             file->path.text, hdf5_cause().text);
    hdf5_close(in_memory);
    hdf5_close(in_file);
    return ok;
}

bool hdf5_dataset_read(const FileArray *file, const Box *box, void *dense, Error *error) {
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
