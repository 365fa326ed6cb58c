// Opening and closing a FileArray.

#include "lib/io/file_array.h"

#include "lib/base/system.h"
#include "lib/io/disk_space.h"
#include "lib/io/hdf5_dataset.h"
#include "lib/io/npy.h"
#include "lib/io/scratch.h"
#include "lib/io/text_table.h"
#include "lib/io/tiff_series.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FileArray *file_array_new(Error *error) {
    FileArray *file = allocate(1, sizeof *file, error);
    if (file) {
        file->raw = (RawArray){.path = file->path.text, .descriptor = -1};
        file->read = file_array_read_raw;
        for (int axis = 0; axis < MAX_DIMS; axis++) {
            file->axes[axis] = axis;
        }
    }
    return file;
}

static bool open_npy(FileArray *file, char bytes[NPY_LONGEST_HEADER], Error *error) {
    int64_t length = 0;
    NpyHeader header;
    if (!npy_header_length(bytes, &length, error) ||
        !read_exactly(&file->raw, bytes, length, 0, error) ||
        !npy_header_parse(bytes, length, &header, error)) {
        // The request is well formed, whatever the file is.
        return FAIL(error, error->code == ERROR_MALFORMED_NPY ? ERROR_UNREADABLE_FILE : error->code,
                    "%s: %s", file->path.text, error->message);
    }
    file->format = "npy";
    file->dtype = header.dtype;
    file->shape = header.shape;
    for (int axis = 0; header.fortran_order && axis < header.shape.ndim; axis++) {
        file->axes[axis] = header.shape.ndim - 1 - axis;
    }
    file->raw.offset = length;
    file->raw.stored = header.stored;
    file->raw.shape = header.fortran_order ? shape_reversed(&header.shape) : header.shape;
    int64_t wanted = length + shape_count(&header.shape) * header.stored.size;
    return read_exactly(&file->raw, bytes, 1, wanted - 1, error);
}

static bool check_no_dataset(const FileArray *file, const char *dataset, const char *kind,
                             Error *error) {
    return !dataset ||
           FAIL(error, ERROR_NO_SUCH_DATASET,
                "%s is %s, which has no datasets. Leave \"dataset\" out.", file->path.text, kind);
}

static bool open_by_content(FileArray *file, const DataRoots *roots, const char *given,
                            const char *dataset, Error *error) {
    file->raw.descriptor = open(file->path.text, O_RDONLY | O_CLOEXEC);
    if (file->raw.descriptor < 0) {
        return FAIL_ERRNO(error, errno, "Cannot open %s", file->path.text);
    }
    char bytes[NPY_LONGEST_HEADER];
    const bool has_prefix =
        pread(file->raw.descriptor, bytes, NPY_PREFIX_BYTES, 0) == NPY_PREFIX_BYTES;
    if (has_prefix && npy_has_magic(bytes)) {
        return check_no_dataset(file, dataset, "a .npy file", error) &&
               open_npy(file, bytes, error);
    }
    close(file->raw.descriptor);
    file->raw.descriptor = -1;
    if (has_prefix && tiff_has_magic(bytes)) {
        return check_no_dataset(file, dataset, "a TIFF", error) && tiff_series_open(file, error);
    }
    if (!hdf5_may_be(file->path.text)) {
        return text_table_open(file, dataset, error);
    }
    // The files that it refers to may lie beside a symbolic link to it, as git-annex leaves them.
    file->path = path_keeping_link(roots, given, &file->path);
    return stamps_add(&file->stamps, file->path.text, error) &&
           hdf5_dataset_open(file, roots, dataset, error);
}

FileArray *file_array_open(const DataRoots *roots, const char *path, const char *dataset,
                           Error *error) {
    FileArray *file = file_array_new(error);
    bool ok = file && path_resolve(roots, path, &file->path, error);
    if (ok && tiff_is_series(&file->path)) {
        ok = check_no_dataset(file, dataset, "a series of TIFFs", error) &&
             tiff_list_series(file, roots, error) && tiff_series_open(file, error);
    } else if (ok) {
        ok = path_resolve_file(roots, path, &file->path, error) &&
             stamps_add(&file->stamps, file->path.text, error) &&
             open_by_content(file, roots, path, dataset, error);
    }
    if (ok) {
        return file;
    }
    // External storage that lies beside a link's target is found only through the target's name.
    const Path target =
        file && file->hdf5 && file->stamps.count > 0 && error->code == ERROR_NO_SUCH_FILE
            ? path_join("/", file->stamps.items[0].path + 1)
            : (Path){""};
    const bool tries_target = target.text[0] && strcmp(target.text, file->path.text) != 0;
    file_array_close(file);
    return tries_target ? file_array_open(roots, target.text, dataset, error) : NULL;
}

FileArray *file_array_scratch(const char *folder, DType dtype, const Shape *shape, int most_strata,
                              Error *error) {
    FileArray *file = file_array_new(error);
    if (!file) {
        return NULL;
    }
    text_append(file->path.text, sizeof file->path.text, "a scratch file in %s (--scratch-dir)",
                folder);
    file->dtype = dtype;
    file->shape = file->raw.shape = *shape;
    file->raw.stored = stored_type_of(dtype);
    if (!scratch_open(&file->raw, folder, most_strata, error)) {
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
        disk_close(file->raw.descriptor);
    }
    strata_free(file->raw.strata);
    file_array_close(file->unpacked);
    hdf5_dataset_close(file->hdf5);
    tiff_series_close(file->tiff);
    free(file->table);
    free(file->frames);
    stamps_clear(&file->stamps);
    free(file);
}
