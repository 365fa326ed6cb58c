#include "lib/io/output_file.h"

#include "lib/base/numbers.h"
#include "lib/io/disk_space.h"
#include "lib/io/hdf5_write.h"
#include "lib/io/npy.h"
#include "lib/io/output_folder.h"
#include "lib/io/temporary.h"
#include "lib/io/tiff_write.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool output_format(const char *path, FileFormat *format, Error *error) {
    static const struct {
        const char *ending;
        FileFormat format;
    } ENDINGS[] = {{".h5", FORMAT_HDF5},     {".hdf5", FORMAT_HDF5}, {".nxs", FORMAT_HDF5},
                   {".npy", FORMAT_NPY},     {".tif", FORMAT_TIFF},  {".tiff", FORMAT_TIFF},
                   {"/", FORMAT_TIFF_FOLDER}};
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++) {
        if (text_ends_with(path, ENDINGS[i].ending)) {
            *format = ENDINGS[i].format;
            return true;
        }
    }
    return FAIL(error, ERROR_INVALID_VALUE,
                "The ending of \"%.300s\" names no format that tomod writes. Use .h5, .hdf5, .nxs, "
                ".npy, .tif, .tiff, or / for a folder of TIFFs.",
                path);
}

bool output_is_sequential(FileFormat format, bool compressed) {
    return compressed || format == FORMAT_TIFF || format == FORMAT_TIFF_FOLDER;
}

bool output_refuse_to_overwrite(const Path *path, Error *error) {
    return FAIL(error, ERROR_WOULD_OVERWRITE,
                "%s exists. Choose another name, or add \"overwrite\": true to the output.",
                path->text);
}

bool output_file_check(const OutputPlace *place, Error *error) {
    const Path *path = &place->path;
    const bool is_folder = place->format == FORMAT_TIFF_FOLDER;
    struct stat status;
    if (lstat(path->text, &status) != 0) {
        return errno == ENOENT || FAIL_ERRNO(error, errno, "Cannot write %s", path->text);
    }
    if (is_folder ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode)) {
        return FAIL(error, ERROR_WOULD_OVERWRITE, "%s exists and is not a %s. Choose another name.",
                    path->text, is_folder ? "folder" : "regular file");
    }
    return is_folder ? output_folder_check(path, place->overwrite, error)
                     : place->overwrite || output_refuse_to_overwrite(path, error);
}

static bool create_temporary(OutputFile *file, Error *error) {
    file->descriptor =
        temporary_create(&file->path, file->format == FORMAT_TIFF_FOLDER, &file->temporary, error);
    return file->descriptor >= 0;
}

static bool write_npy_header(RawArray *array, DType dtype, Error *error) {
    char header[NPY_LONGEST_HEADER];
    array->offset = npy_header_write(header, dtype, &array->shape);
    return write_exactly(array, header, array->offset, 0, error);
}

static bool write_skeleton(OutputFile *file, const OutputContents *contents, Error *error) {
    switch (file->format) {
    case FORMAT_HDF5:
        return hdf5_write_skeleton(file, contents, error);
    case FORMAT_NPY:
        return write_npy_header(&file->arrays[0], contents->arrays[0].dtype, error);
    default:
        return tiff_write_begin(file, contents, error);
    }
}

bool output_file_create(OutputFile *file, const OutputPlace *place, const OutputContents *contents,
                        Error *error) {
    *file = (OutputFile){place->path, .format = place->format, .overwrite = place->overwrite,
                         .descriptor = -1};
    const Path folder = path_folder(file->path.text);
    temporaries_clear(&folder);
    if (!output_file_check(place, error) || !make_folders(folder, error) ||
        !create_temporary(file, error)) {
        return false;
    }
    int64_t bytes = 0;
    for (int i = 0; i < contents->array_count; i++) {
        const OutputArray *array = &contents->arrays[i];
        file->arrays[i] =
            (RawArray){file->path.text, file->descriptor,   0, stored_type_of(array->dtype),
                       array->shape,    .race = &file->race};
        bytes += shape_count(&array->shape) * dtype_size(array->dtype);
    }
    if (contents->compressed) {
        disk_await_space(file->descriptor, bytes); // it may well fit in less
    }
    bool ok = (contents->compressed || contents->parts ||
               disk_check_space(file->descriptor, file->path.text, bytes, error)) &&
              write_skeleton(file, contents, error);
    for (int i = 0; ok && !file->strips && !contents->parts && i < contents->array_count; i++) {
        ok = disk_reserve(&file->arrays[i], error);
    }
    return ok;
}

bool descriptor_was_written(int descriptor) {
    const int duplicate = dup(descriptor);
    return duplicate < 0 || close(duplicate) == 0;
}

static int rename_unless_taken(const char *from, const char *to) {
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) {
        return 0;
    }
    if (errno != EINVAL && errno != ENOSYS) {
        return -1;
    }
    // NFS and others lack the flag; a hard link fails just as well on a taken name.
    if (link(from, to) == 0) {
        unlink(from);
        return 0;
    }
    return errno == EEXIST ? -1 : rename(from, to);
}

bool output_file_commit(OutputFile *file, bool durable, Error *error) {
    if (file->format == FORMAT_TIFF_FOLDER) {
        return output_folder_commit(file, durable, error);
    }
    bool replaces = file->overwrite && access(file->path.text, F_OK) == 0;
    if (!descriptor_was_written(file->descriptor) ||
        ((durable || replaces) && fdatasync(file->descriptor) != 0)) {
        return FAIL_ERRNO(error, errno, "Cannot write %s", file->path.text);
    }
    if ((file->overwrite ? rename : rename_unless_taken)(file->temporary.text, file->path.text)) {
        return errno == EEXIST ? output_refuse_to_overwrite(&file->path, error)
                               : FAIL_ERRNO(error, errno, "Cannot write %s", file->path.text);
    }
    close(file->descriptor);
    file->temporary.text[0] = '\0';
    return true;
}

void output_file_close(OutputFile *file) {
    strip_writer_free(file->strips);
    file->strips = NULL;
    if (!file->temporary.text[0]) {
        return;
    }
    temporary_remove(&file->temporary); // after a folder's commit, the one that it replaced
    disk_close(file->descriptor);
    file->temporary.text[0] = '\0';
}
