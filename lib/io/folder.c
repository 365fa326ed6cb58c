#include "lib/io/folder.h"

#include "lib/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static bool examine(const DataRoots *roots, const char *path, struct stat *status) {
    if (lstat(path, status) != 0) {
        return false;
    }
    Path real;
    Error unused;
    if (S_ISLNK(status->st_mode) &&
        !(path_resolve(roots, path, &real, &unused) && stat(real.text, status) == 0)) {
        return false;
    }
    return S_ISREG(status->st_mode) || S_ISDIR(status->st_mode);
}

bool folder_visit(const DataRoots *roots, const Path *folder, FolderVisitor visit, void *context,
                  Error *error) {
    struct dirent **entries = NULL;
    int count = scandir(folder->text, &entries, is_visible, versionsort);
    if (count < 0) {
        return FAIL_ERRNO(error, errno, "Cannot list %s", folder->text);
    }
    for (int i = 0; i < count; i++) {
        Path path = *folder;
        text_append(path.text, sizeof path.text, "/%s", entries[i]->d_name);
        struct stat status;
        if (examine(roots, path.text, &status)) {
            visit(context, &(FolderEntry){entries[i]->d_name, S_ISDIR(status.st_mode),
                                          status.st_size, status.st_mtime});
        }
        free(entries[i]);
    }
    free(entries);
    return true;
}
