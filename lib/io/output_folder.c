#include "lib/io/output_folder.h"

#include "lib/io/temporary.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool check_contents(const Path *path, bool overwrite, bool *is_empty, Error *error) {
    DIR *folder = opendir(path->text);
    *is_empty = true;
    if (!folder) {
        return errno == ENOENT || FAIL_ERRNO(error, errno, "Cannot list %s", path->text);
    }
    bool ok = true;
    for (const struct dirent *entry = NULL; ok && (entry = readdir(folder));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            *is_empty = false;
            ok = is_slice_file_name(entry->d_name) ||
                 FAIL(error, ERROR_WOULD_OVERWRITE,
                      "%s holds %s, which tomod did not write. Choose a new or an empty folder.",
                      path->text, entry->d_name);
        }
    }
    closedir(folder);
    return ok && (*is_empty || overwrite || output_refuse_to_overwrite(path, error));
}

bool output_folder_check(const Path *path, bool overwrite, Error *error) {
    bool is_empty = true;
    return check_contents(path, overwrite, &is_empty, error);
}

// Leaves the old folder under the temporary name.
static bool swap_folders(const OutputFile *file) {
    const char *fresh = file->temporary.text;
    if (renameat2(AT_FDCWD, fresh, AT_FDCWD, file->path.text, RENAME_EXCHANGE) == 0) {
        return true;
    }
    // NFS and others lack the flag.
    const Path aside = temporary_aside(&file->temporary, &file->path);
    if ((errno != EINVAL && errno != ENOSYS) || rename(file->path.text, aside.text) != 0) {
        return false;
    }
    const bool ok = rename(fresh, file->path.text) == 0;
    const int number = errno;
    rename(aside.text, ok ? fresh : file->path.text);
    errno = number;
    return ok;
}

bool output_folder_commit(OutputFile *file, bool durable, Error *error) {
    bool is_empty = true;
    return check_contents(&file->path, file->overwrite, &is_empty, error) &&
           ((((is_empty && !durable) || syncfs(file->descriptor) == 0) &&
             (is_empty ? rename(file->temporary.text, file->path.text) == 0
                       : swap_folders(file))) ||
            FAIL_ERRNO(error, errno, "Cannot write %s", file->path.text));
}
