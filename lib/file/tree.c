#include "lib/file/tree.h"

#include "lib/file/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEEPEST 12
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

static bool is_own_name(const char *name) {
    return name[strspn(name, "0123456789")] == '\0' ||
           strstr("/c/zarr.json/.zarray/.zattrs/.zgroup/.zmetadata/",
                  short_text("/%s/", name).text) ||
           (name[0] != '.' && name[strspn(name, "0123456789.")] == '\0');
}

bool tree_check_replaceable(const Path *folder, Error *error) {
    FolderListing listing;
    if (!folder_list(folder, &listing, error)) {
        return false;
    }
    const bool is_store = access(path_join(folder->text, "zarr.json").text, F_OK) == 0 ||
                          access(path_join(folder->text, ".zgroup").text, F_OK) == 0;
    bool ok = true;
    for (int i = 0; ok && i < listing.count; i++) {
        const char *name = listing.entries[i]->d_name;
        ok = (is_store && is_own_name(name)) ||
             FAIL(error, ERROR_WOULD_OVERWRITE,
                  "%s holds %s, which tomod did not write. Choose another name.", folder->text,
                  name);
    }
    folder_listing_release(&listing);
    return ok;
}

int tree_create_file(int root, const char *path) {
    ShortText parts = short_text("%s", path);
    char *rest = parts.text;
    int current = dup(root);
    while (current >= 0 && rest) {
        const char *name = strsep(&rest, "/");
        if (rest) {
            mkdirat(current, name, ACCESSPERMS);
        }
        const int next =
            openat(current, name, rest ? FOLDER_FLAGS : O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                   DEFFILEMODE);
        const int number = errno;
        close(current);
        errno = number;
        current = next;
    }
    return current;
}

// Syncs or removes what is in the folder, from the bottom up.
static bool walk(int folder, bool removes, int depth) {
    const int own = openat(folder, ".", FOLDER_FLAGS);
    DIR *listing = own >= 0 ? fdopendir(own) : NULL;
    bool ok = listing != NULL;
    for (const struct dirent *entry = NULL; ok && (entry = readdir(listing));) {
        if (!is_own_name(entry->d_name) || (removes && unlinkat(folder, entry->d_name, 0) == 0)) {
            continue;
        }
        const int below =
            openat(folder, entry->d_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        struct stat status;
        ok = below >= 0 && fstat(below, &status) == 0 &&
             (S_ISDIR(status.st_mode) ? depth < DEEPEST && walk(below, removes, depth + 1)
                                      : fsync(below) == 0);
        if (removes) {
            unlinkat(folder, entry->d_name, AT_REMOVEDIR);
            ok = true;
        }
        if (below >= 0) {
            close(below);
        }
    }
    if (listing) {
        closedir(listing);
    }
    if (!removes) {
        fsync(folder); // Some file systems cannot sync a folder.
    }
    return ok;
}

bool tree_sync(int folder) {
    return walk(folder, false, 0);
}

void tree_empty(int folder) {
    walk(folder, true, 0);
}
