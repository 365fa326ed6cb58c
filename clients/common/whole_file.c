#include "clients/common/whole_file.h"

#include <errno.h>
#include <unistd.h>

bool whole_file_open(WholeFile *file, const char *path, bool overwrite, Error *error) {
    Destination destination = {.overwrite = overwrite, .durable = true};
    file->stream = NULL;
    if (!path_resolve_folder(path, &destination.path, error)) {
        return false;
    }
    if (staged_open(&file->staged, &destination, error) &&
        !(file->stream = fdopen(dup(file->staged.descriptor), "w"))) {
        error_set_errno(error, errno, "Cannot write %s", path);
    }
    if (!file->stream) {
        staged_close(&file->staged);
    }
    return file->stream != NULL;
}

bool whole_file_close(WholeFile *file, bool is_complete, Error *error) {
    const bool is_written = !ferror(file->stream);
    const bool is_closed = fclose(file->stream) == 0;
    const bool ok = is_complete &&
                    ((is_written && is_closed) || FAIL_ERRNO(error, errno, "Cannot write %s",
                                                             file->staged.destination.path.text)) &&
                    staged_commit(&file->staged, error);
    staged_close(&file->staged);
    return ok;
}
