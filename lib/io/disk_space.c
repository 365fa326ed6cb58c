#include "lib/io/disk_space.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>

bool disk_check_space(int descriptor, const char *name, int64_t bytes, Error *error) {
    struct statvfs disk;
    if (fstatvfs(descriptor, &disk) != 0 || disk.f_blocks == 0) {
        return true;
    }
    const int64_t available = (int64_t)(disk.f_bavail * disk.f_frsize);
    return bytes <= available ||
           FAIL(error, ERROR_DISK_FULL, "It takes %s to write %s, and its disk has %s free.",
                format_bytes(bytes).text, name, format_bytes(available).text);
}

bool disk_reserve(const RawArray *array, Error *error) {
    const int64_t bytes = shape_count(&array->shape) * array->stored.size;
    return bytes == 0 || fallocate(array->descriptor, 0, array->offset, bytes) == 0 ||
           errno == EOPNOTSUPP ||
           FAIL_ERRNO(error, errno, "Cannot reserve %s for %s", format_bytes(bytes).text,
                      array->path);
}
