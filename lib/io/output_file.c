#include "lib/io/output_file.h"

#include "lib/io/hdf5_write.h"
#include "lib/io/npy.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

bool output_format(const char *path, FileFormat *format, Error *error) {
    *format = text_ends_with(path, ".npy") ? FORMAT_NPY : FORMAT_HDF5;
    return *format == FORMAT_NPY || text_ends_with(path, ".h5") || text_ends_with(path, ".hdf5") ||
           text_ends_with(path, ".nxs") ||
           FAIL(error, ERROR_INVALID_VALUE,
                "The ending of \"%.300s\" names no format that tomod writes. Use .h5, .hdf5, .nxs "
                "or .npy.",
                path);
}

static bool refuse_to_overwrite(const Path *path, Error *error) {
    return FAIL(error, ERROR_WOULD_OVERWRITE,
                "%s exists. Choose another name, or add \"overwrite\": true to the output.",
                path->text);
}

bool output_file_check(const Path *path, bool overwrite, Error *error) {
    struct stat status;
    if (lstat(path->text, &status) != 0) {
        return errno == ENOENT || FAIL_ERRNO(error, errno, "Cannot write %s", path->text);
    }
    if (!S_ISREG(status.st_mode)) {
        return FAIL(error, ERROR_WOULD_OVERWRITE,
                    "%s exists and is not a regular file. Choose another name.", path->text);
    }
    return overwrite || refuse_to_overwrite(path, error);
}

static bool make_folders(Path folder, Error *error) {
    if (access(folder.text, F_OK) == 0) {
        return true;
    }
    for (char *at = folder.text; at;) {
        at = strchr(at + 1, '/');
        if (at) {
            *at = '\0';
        }
        if (access(folder.text, F_OK) != 0 && mkdir(folder.text, 0777) != 0 && errno != EEXIST) {
            return FAIL_ERRNO(error, errno, "Cannot make the folder %s", folder.text);
        }
        if (at) {
            *at = '/';
        }
    }
    return true;
}

static bool create_temporary(OutputFile *file, Error *error) {
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, 0) < 0) {
        return FAIL_ERRNO(error, errno, "Cannot name a temporary file");
    }
    Path temporary = path_folder(file->path.text);
    text_append(temporary.text, sizeof temporary.text, "/.tomod-%016" PRIx64 ".partial", random);
    file->descriptor = open(temporary.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file->descriptor < 0) {
        return FAIL_ERRNO(error, errno, "Cannot write %s", file->path.text);
    }
    file->temporary = temporary;
    return true;
}

static int64_t array_bytes(const RawArray *array) {
    return shape_count(&array->shape) * array->stored.size;
}

// Asked first, because a reservation that fails has filled the disk for a moment.
static bool check_space(const OutputFile *file, int count, Error *error) {
    int64_t bytes = 0;
    for (int i = 0; i < count; i++) {
        bytes += array_bytes(&file->arrays[i]);
    }
    struct statvfs disk;
    if (fstatvfs(file->descriptor, &disk) != 0 || disk.f_blocks == 0) {
        return true;
    }
    int64_t available = (int64_t)(disk.f_bavail * disk.f_frsize);
    return bytes <= available ||
           FAIL(error, ERROR_DISK_FULL, "%s needs %s, and its disk has %s free.", file->path.text,
                format_bytes(bytes).text, format_bytes(available).text);
}

static bool reserve_space(const OutputFile *file, int count, Error *error) {
    for (int i = 0; i < count; i++) {
        const RawArray *array = &file->arrays[i];
        if (array_bytes(array) > 0 &&
            fallocate(file->descriptor, 0, array->offset, array_bytes(array)) != 0 &&
            errno != EOPNOTSUPP) {
            return FAIL_ERRNO(error, errno, "Cannot reserve %s for %s",
                              format_bytes(array_bytes(array)).text, file->path.text);
        }
    }
    return true;
}

static bool write_npy_header(RawArray *array, DType dtype, Error *error) {
    char header[NPY_LONGEST_HEADER];
    array->offset = npy_header_write(header, dtype, &array->shape);
    return write_exactly(array, header, array->offset, 0, error);
}

bool output_file_create(OutputFile *file, const Path *path, bool overwrite,
                        const OutputContents *contents, Error *error) {
    *file = (OutputFile){.path = *path, .overwrite = overwrite};
    FileFormat format = FORMAT_HDF5;
    if (!output_format(path->text, &format, error) || !output_file_check(path, overwrite, error) ||
        !make_folders(path_folder(path->text), error) || !create_temporary(file, error)) {
        return false;
    }
    for (int i = 0; i < contents->array_count; i++) {
        const OutputArray *array = &contents->arrays[i];
        file->arrays[i] = (RawArray){
            .path = file->path.text,
            .descriptor = file->descriptor,
            .stored = {dtype_kind(array->dtype), (int)dtype_size(array->dtype), false},
            .shape = array->shape,
        };
    }
    return check_space(file, contents->array_count, error) &&
           (format == FORMAT_NPY
                ? write_npy_header(&file->arrays[0], contents->arrays[0].dtype, error)
                : hdf5_write_skeleton(file, contents, error)) &&
           reserve_space(file, contents->array_count, error);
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
    bool replaces = file->overwrite && access(file->path.text, F_OK) == 0;
    // Network file systems report a failed write only now, at a sync or any close.
    int duplicate = dup(file->descriptor);
    if ((duplicate >= 0 && close(duplicate) != 0) ||
        ((durable || replaces) && fdatasync(file->descriptor) != 0)) {
        return FAIL_ERRNO(error, errno, "Cannot write %s", file->path.text);
    }
    if ((file->overwrite ? rename : rename_unless_taken)(file->temporary.text, file->path.text)) {
        return errno == EEXIST ? refuse_to_overwrite(&file->path, error)
                               : FAIL_ERRNO(error, errno, "Cannot write %s", file->path.text);
    }
    close(file->descriptor);
    file->temporary.text[0] = '\0';
    return true;
}

void output_file_close(OutputFile *file) {
    if (file->temporary.text[0]) {
        unlink(file->temporary.text);
        close(file->descriptor);
        file->temporary.text[0] = '\0';
    }
}
