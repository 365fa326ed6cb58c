#include "clients/common/whole_file.h"

#include "lib/base/text.h"
#include "lib/io/temporary.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool check_free(const WholeFile *file, Error *error) {
    struct stat status;
    if (lstat(file->path.text, &status) != 0) {
        return true;
    }
    return (file->overwrite && S_ISREG(status.st_mode)) ||
           FAIL(error, ERROR_WOULD_OVERWRITE, "%s exists. Choose another name%s.", file->path.text,
                S_ISREG(status.st_mode) ? ", or add --overwrite" : "");
}

bool whole_file_open(WholeFile *file, const char *path, bool overwrite, Error *error) {
    *file = (WholeFile){.overwrite = overwrite};
    text_append(file->path.text, sizeof file->path.text, "%s%s", strchr(path, '/') ? "" : "./",
                path);
    const Path folder = path_folder(file->path.text);
    temporaries_clear(&folder);
    file->lock = check_free(file, error)
                     ? temporary_create(&file->path, false, &file->temporary, error)
                     : -1;
    if (file->lock < 0) {
        return false;
    }
    file->stream = fopen(file->temporary.text, "we");
    if (!file->stream) {
        error_set_errno(error, errno, "Cannot write %s", path);
        temporary_remove(&file->temporary);
        close(file->lock);
    }
    return file->stream != NULL;
}

bool whole_file_close(WholeFile *file, bool is_complete, Error *error) {
    const bool is_written = is_complete && fflush(file->stream) == 0 && !ferror(file->stream) &&
                            (!file->overwrite || fdatasync(fileno(file->stream)) == 0);
    const bool is_closed = fclose(file->stream) == 0;
    const bool ok =
        is_complete && check_free(file, error) &&
        ((is_written && is_closed && rename(file->temporary.text, file->path.text) == 0) ||
         FAIL_ERRNO(error, errno, "Cannot write %s", file->path.text));
    if (!ok) {
        temporary_remove(&file->temporary);
    }
    close(file->lock);
    return ok;
}
