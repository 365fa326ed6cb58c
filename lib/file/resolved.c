#include "lib/file/resolved.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FOLDER_FLAGS (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

// Passes on the result of a call that used the folder, and its errno.
static int close_after(int folder, int result) {
    const int number = errno;
    if (folder >= 0) {
        close(folder);
    }
    errno = number;
    return result;
}

static const char *last_part(const char *path) {
    const char *name = strrchr(path, '/') + 1;
    return name[0] ? name : ".";
}

int resolved_open_parent(const char *path) {
    char parts[PATH_MAX];
    if (path[0] != '/' || snprintf(parts, sizeof parts, "%s", path) >= PATH_MAX ||
        strstr(path, "/../") || strcmp(last_part(path), "..") == 0) {
        errno = EINVAL;
        return -1;
    }
    *strrchr(parts, '/') = '\0';
    int folder = open("/", FOLDER_FLAGS);
    char *rest = parts;
    for (const char *part = NULL; folder >= 0 && (part = strsep(&rest, "/"));) {
        if (part[0]) {
            folder = close_after(folder, openat(folder, part, FOLDER_FLAGS));
        }
    }
    return folder;
}

int resolved_open(const char *path, int flags, mode_t mode) {
    const int folder = resolved_open_parent(path);
    return folder < 0 ? -1
                      : close_after(folder, openat(folder, last_part(path),
                                                   flags | O_NOFOLLOW | O_CLOEXEC, mode));
}

DIR *resolved_opendir(const char *path) {
    const int descriptor = resolved_open(path, O_RDONLY | O_DIRECTORY, 0);
    DIR *listing = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    if (!listing) {
        close_after(descriptor, -1);
    }
    return listing;
}

int resolved_stat(const char *path, struct stat *status) {
    const int folder = resolved_open_parent(path);
    return folder < 0
               ? -1
               : close_after(folder, fstatat(folder, last_part(path), status, AT_SYMLINK_NOFOLLOW));
}

int resolved_access(const char *path, int mode) {
    const int folder = resolved_open_parent(path);
    return folder < 0 ? -1
                      : close_after(folder, faccessat(folder, last_part(path), mode, AT_EACCESS));
}

int resolved_mkdir(const char *path, mode_t mode) {
    const int folder = resolved_open_parent(path);
    return folder < 0 ? -1 : close_after(folder, mkdirat(folder, last_part(path), mode));
}

int resolved_remove(const char *path) {
    const int folder = resolved_open_parent(path);
    const bool ok = folder >= 0 && (unlinkat(folder, last_part(path), 0) == 0 ||
                                    unlinkat(folder, last_part(path), AT_REMOVEDIR) == 0);
    return close_after(folder, ok ? 0 : -1);
}

static int rename_unless_taken(int from, const char *old_name, int to, const char *new_name) {
    if (renameat2(from, old_name, to, new_name, RENAME_NOREPLACE) == 0) {
        return 0;
    }
    if (errno != EINVAL && errno != ENOSYS) {
        return -1;
    }
    // NFS and others lack the flag. A hard link also fails if the name is taken.
    if (linkat(from, old_name, to, new_name, 0) == 0) {
        unlinkat(from, old_name, 0);
        return 0;
    }
    return errno == EEXIST ? -1 : renameat(from, old_name, to, new_name);
}

static int exchange(int from, const char *old_name, int to, const char *new_name) {
    return renameat2(from, old_name, to, new_name, RENAME_EXCHANGE);
}

static int rename_by(int (*how)(int, const char *, int, const char *), const char *from,
                     const char *to) {
    const int source = resolved_open_parent(from);
    const int target = source < 0 ? -1 : resolved_open_parent(to);
    const int result = target < 0 ? -1 : how(source, last_part(from), target, last_part(to));
    return close_after(source, close_after(target, result));
}

int resolved_rename(const char *from, const char *to, bool may_replace) {
    return rename_by(may_replace ? renameat : rename_unless_taken, from, to);
}

int resolved_exchange(const char *first, const char *second) {
    return rename_by(exchange, first, second);
}
