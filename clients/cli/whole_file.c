#include "clients/cli/whole_file.h"

#include "lib/base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>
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
    uint64_t random = 0;
    text_append(file->path.text, sizeof file->path.text, "%s", path);
    if (!check_free(file, error)) {
        return false;
    }
    if (getrandom(&random, sizeof random, 0) > 0) {
        text_append(file->temporary.text, sizeof file->temporary.text,
                    "%.*s.tomo-%016" PRIx64 ".partial", (int)(path_name(path) - path), path,
                    random);
        file->stream = fopen(file->temporary.text, "wxe");
    }
    return file->stream || FAIL_ERRNO(error, errno, "Cannot write %s", path);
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
        unlink(file->temporary.text);
    }
    return ok;
}
