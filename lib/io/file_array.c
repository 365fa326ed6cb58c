#include "lib/io/file_array.h"

#include "lib/base/layout.h"
#include "lib/base/system.h"
#include "lib/io/hdf5_dataset.h"
#include "lib/io/npy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static bool open_npy(FileArray *file, char bytes[NPY_LONGEST_HEADER], const char *dataset,
                     Error *error) {
    if (dataset) {
        return FAIL(error, ERROR_NO_SUCH_DATASET,
                    "%s is a .npy file, which has no datasets. Leave \"dataset\" out.",
                    file->path.text);
    }
    int64_t length = 0;
    NpyHeader header;
    if (!npy_header_length(bytes, &length, error) ||
        !read_exactly(&file->raw, bytes, length, 0, error) ||
        !npy_header_parse(bytes, length, &header, error)) {
        // The request is well formed, whatever the file is.
        return FAIL(error, error->code == ERROR_MALFORMED_NPY ? ERROR_UNREADABLE_FILE : error->code,
                    "%s: %s", file->path.text, error->message);
    }
    file->dtype = header.dtype;
    file->shape = header.shape;
    file->fortran_order = header.fortran_order;
    file->raw.offset = length;
    file->raw.stored = header.stored;
    file->raw.shape = header.fortran_order ? shape_reversed(&header.shape) : header.shape;
    int64_t wanted = length + shape_count(&header.shape) * header.stored.size;
    return read_exactly(&file->raw, bytes, 1, wanted - 1, error);
}

static bool open_by_content(FileArray *file, const DataRoots *roots, const char *dataset,
                            Error *error) {
    file->raw.descriptor = open(file->path.text, O_RDONLY | O_CLOEXEC);
    if (file->raw.descriptor < 0) {
        return FAIL_ERRNO(error, errno, "Cannot open %s", file->path.text);
    }
    char bytes[NPY_LONGEST_HEADER];
    if (pread(file->raw.descriptor, bytes, NPY_PREFIX_BYTES, 0) == NPY_PREFIX_BYTES &&
        npy_has_magic(bytes)) {
        return open_npy(file, bytes, dataset, error);
    }
    close(file->raw.descriptor);
    file->raw.descriptor = -1;
    return hdf5_dataset_open(file, roots, dataset, error);
}

FileArray *file_array_open(const DataRoots *roots, const char *path, const char *dataset,
                           Error *error) {
    FileArray *file = allocate(1, sizeof *file, error);
    if (!file) {
        return NULL;
    }
    file->raw = (RawArray){.path = file->path.text, .descriptor = -1};
    if (!path_resolve_file(roots, path, &file->path, error) ||
        !stamps_add(&file->stamps, file->path.text, error) ||
        !open_by_content(file, roots, dataset, error)) {
        file_array_close(file);
        return NULL;
    }
    return file;
}

void file_array_close(FileArray *file) {
    if (!file) {
        return;
    }
    if (file->raw.descriptor >= 0) {
        close(file->raw.descriptor);
    }
    hdf5_dataset_close(file->hdf5);
    stamps_clear(&file->stamps);
    free(file);
}

const char *file_array_format(const FileArray *file) {
    return file->hdf5 ? "hdf5" : "npy";
}

static bool read_as_stored(const FileArray *file, const Box *box, void *dense, Error *error) {
    return file->raw.descriptor >= 0 ? raw_array_read(&file->raw, box, dense, error)
                                     : hdf5_dataset_read(file, box, dense, error);
}

bool file_array_read(const FileArray *file, const Box *box, void *dense, Error *error) {
    // Files are read forwards and in their own order of axes; memory does the rest.
    Box stored = {.ndim = box->ndim};
    Box turn = {.ndim = box->ndim};
    bool rearranged = file->fortran_order;
    for (int axis = 0; axis < box->ndim; axis++) {
        Range range = box->ranges[axis];
        turn.ranges[axis] =
            range.step < 0 ? (Range){range.count - 1, -1, range.count} : range_of(0, range.count);
        stored.ranges[file->fortran_order ? box->ndim - 1 - axis : axis] =
            range_narrow(range, turn.ranges[axis]);
        rearranged = rearranged || range.step < 0;
    }
    if (!rearranged) {
        return read_as_stored(file, box, dense, error);
    }
    void *as_stored = allocate_pages(box_count(box) * dtype_size(file->dtype), error);
    bool ok = as_stored && read_as_stored(file, &stored, as_stored, error);
    if (ok) {
        Shape shape = box_shape(&stored);
        Layout layout = layout_dense(&shape);
        layout = file->fortran_order ? layout_reversed(&layout) : layout;
        layout = layout_box(&layout, &turn);
        layout_gather(dense, as_stored, &layout, dtype_size(file->dtype));
    }
    free(as_stored);
    return ok;
}
