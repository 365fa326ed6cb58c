#include "lib/file/folder.h"

#include "lib/base/text.h"
#include "lib/file/resolved.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static bool examine(const DataRoots *roots, const char *path, struct stat *status) {
    if (resolved_stat(path, status) != 0) {
        return false;
    }
    Path real;
    Error unused;
    if (S_ISLNK(status->st_mode) &&
        !(path_resolve(roots, path, &real, &unused) && resolved_stat(real.text, status) == 0)) {
        return false;
    }
    return S_ISREG(status->st_mode) || S_ISDIR(status->st_mode);
}

bool folder_list(const Path *folder, FolderListing *listing, Error *error) {
    const int descriptor = resolved_open(folder->text, O_PATH | O_DIRECTORY, 0);
    listing->count = descriptor < 0
                         ? -1
                         : scandirat(descriptor, ".", &listing->entries, is_visible, versionsort);
    const bool ok = listing->count >= 0 || FAIL_ERRNO(error, errno, "Cannot list %s", folder->text);
    if (descriptor >= 0) {
        close(descriptor);
    }
    return ok;
}

void folder_listing_release(FolderListing *listing) {
    for (int i = 0; i < listing->count; i++) {
        free(listing->entries[i]);
    }
    free(listing->entries);
}

bool folder_visit(const DataRoots *roots, const Path *folder, FolderVisitor visit, void *context,
                  Error *error) {
    FolderListing listing;
    if (!folder_list(folder, &listing, error)) {
        return false;
    }
    for (int i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i]->d_name;
        Path path = *folder;
        text_append(path.text, sizeof path.text, "/%s", name);
        struct stat status;
        if (examine(roots, path.text, &status)) {
            visit(context,
                  &(FolderEntry){name, S_ISDIR(status.st_mode), status.st_size, status.st_mtime});
        }
    }
    folder_listing_release(&listing);
    return true;
}
