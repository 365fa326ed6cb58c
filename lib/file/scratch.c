#include "lib/file/scratch.h"

#include "lib/file/disk_space.h"
#include "lib/file/paths.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

bool scratch_open(RawArray *raw, const char *folder, Error *error) {
    Path name = path_join(folder, ".tomod-XXXXXX");
    raw->descriptor = mkostemp(name.text, O_CLOEXEC);
    if (raw->descriptor < 0) {
        return FAIL(error, ERROR_IO,
                    "Cannot make %s. Does the folder exist, and may tomod write there?", raw->path);
    }
    unlink(name.text);
    const int64_t bytes = shape_count(&raw->shape) * raw->stored.size;
    return disk_check_space(raw->descriptor, raw->path, bytes, error) && disk_reserve(raw, error);
}
