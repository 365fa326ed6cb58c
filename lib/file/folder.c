#include "lib/file/folder.h"

#include "lib/base/system.h"
#include "lib/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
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

bool folder_names(const Path *folder, FolderNames *listing, Error *error) {
    struct dirent **entries = NULL;
    const int count = scandir(folder->text, &entries, is_visible, versionsort);
    if (count < 0) {
        return FAIL_ERRNO(error, errno, "Cannot list %s", folder->text);
    }
    *listing = (FolderNames){count, allocate(count, sizeof *listing->names, error)};
    for (int i = 0; i < count; i++) {
        if (listing->names) { // each entry's own memory takes its name
            listing->names[i] =
                memmove(entries[i], entries[i]->d_name, strlen(entries[i]->d_name) + 1);
        } else {
            free(entries[i]);
        }
    }
    free(entries);
    return listing->names != NULL;
}

void folder_names_release(FolderNames *listing) {
    for (int i = 0; i < listing->count; i++) {
        free(listing->names[i]);
    }
    free(listing->names);
}

bool folder_visit(const DataRoots *roots, const Path *folder, FolderVisitor visit, void *context,
                  Error *error) {
    FolderNames listing;
    if (!folder_names(folder, &listing, error)) {
        return false;
    }
    for (int i = 0; i < listing.count; i++) {
        Path path = *folder;
        text_append(path.text, sizeof path.text, "/%s", listing.names[i]);
        struct stat status;
        if (examine(roots, path.text, &status)) {
            visit(context, &(FolderEntry){listing.names[i], S_ISDIR(status.st_mode), status.st_size,
                                          status.st_mtime});
        }
    }
    folder_names_release(&listing);
    return true;
}
