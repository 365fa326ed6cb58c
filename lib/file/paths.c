#include "lib/file/paths.h"

#include "lib/file/resolved.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LEASE_RETRY_US 10000

bool data_roots_add(DataRoots *roots, const char *folder, Error *error) {
    if (roots->count == MAX_DATA_ROOTS) {
        return FAIL(error, ERROR_TOO_LARGE, "There can be at most %d data roots.", MAX_DATA_ROOTS);
    }
    char *real = realpath(folder, NULL);
    struct stat status;
    if (!real || stat(real, &status) != 0 || !S_ISDIR(status.st_mode)) {
        int number = real ? ENOTDIR : errno;
        free(real);
        return FAIL_ERRNO(error, number, "Cannot use \"%s\" as a data root", folder);
    }
    roots->paths[roots->count++] = real;
    return true;
}

void data_roots_clear(DataRoots *roots) {
    while (roots->count > 0) {
        free(roots->paths[--roots->count]);
    }
}

bool data_roots_hold(const DataRoots *roots, const char *real) {
    for (int i = 0; i < roots->count; i++) {
        size_t length = strlen(roots->paths[i]);
        if (text_starts_with(real, roots->paths[i]) &&
            (length == 1 || real[length] == '/' || real[length] == '\0')) {
            return true;
        }
    }
    return false;
}

static bool has_dot_dot(const char *tail) {
    return strstr(tail, "/../") || text_ends_with(tail, "/..");
}

static void (*observe)(const char *real);

void paths_observe(void (*observer)(const char *real)) {
    observe = observer;
}

bool path_resolve(const DataRoots *roots, const char *given, Path *real, Error *error) {
    Path full;
    bool absolute = given[0] == '/';
    int length = snprintf(full.text, sizeof full.text, "%s%s%s", absolute ? "" : roots->paths[0],
                          absolute ? "" : "/", given);
    if (length >= PATH_MAX) {
        return FAIL_ERRNO(error, ENAMETOOLONG, "Cannot use \"%.200s\"", given);
    }
    // Judge by the deepest part that exists, so that no answer tells what exists elsewhere.
    Path head = full;
    while (!realpath(head.text[0] ? head.text : "/", real->text)) {
        char *slash = strrchr(head.text, '/');
        if (!slash) {
            return FAIL_ERRNO(error, errno, "Cannot resolve \"%.300s\"", given);
        }
        *slash = '\0';
    }
    const char *tail = full.text + strlen(head.text);
    if (!data_roots_hold(roots, real->text)) {
        return FAIL(error, ERROR_OUTSIDE_DATA_ROOTS,
                    "\"%.300s\" is outside the data roots (%s%s). Move it there, or start tomod "
                    "with a --data-root that holds it.",
                    given, roots->paths[0], roots->count > 1 ? ", ..." : "");
    }
    if (has_dot_dot(tail)) {
        return FAIL(error, ERROR_NO_SUCH_FILE,
                    "\"%.300s\" climbs out of a folder that does not exist.", given);
    }
    if (strlen(real->text) + strlen(tail) >= PATH_MAX) {
        return FAIL_ERRNO(error, ENAMETOOLONG, "Cannot use \"%.200s\"", given);
    }
    text_append(real->text, sizeof real->text, "%s", tail);
    if (observe) {
        observe(real->text);
    }
    return true;
}

bool path_resolve_file(const DataRoots *roots, const char *given, Path *real, Error *error) {
    if (!path_resolve(roots, given, real, error)) {
        return false;
    }
    struct stat status;
    if (stat(real->text, &status) == 0) {
        return S_ISREG(status.st_mode) ||
               FAIL(error, ERROR_UNREADABLE_FILE, "\"%.300s\" is %s; name a file.", given,
                    S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    }
    if (errno == ENOENT && given[0] != '/') {
        return FAIL(error, ERROR_NO_SUCH_FILE,
                    "There is no file \"%.300s\" in %s, where relative paths start.", given,
                    roots->paths[0]);
    }
    return FAIL_ERRNO(error, errno, "Cannot open \"%.300s\"", given);
}

int open_to_read_in(int folder, const char *path, Error *error) {
    // O_NONBLOCK keeps a FIFO from blocking. It also fails the call while a file server that has a
    // lease on the file is being asked to give that up.
    const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC;
    int descriptor = -1;
    while (folder >= 0 && (descriptor = openat(folder, path_name(path), flags)) < 0 &&
           errno == EWOULDBLOCK) {
        usleep(LEASE_RETRY_US);
    }
    struct stat status;
    if (descriptor < 0) {
        error_set_errno(error, errno, "Cannot open %s", path);
    } else if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        error_set(error, ERROR_UNREADABLE_FILE, "", "%s is not a regular file.", path);
        close(descriptor);
        return -1;
    }
    return descriptor;
}

int open_to_read(const char *path, Error *error) {
    const int folder = resolved_open_parent(path);
    const int descriptor = open_to_read_in(folder, path, error);
    if (folder >= 0) {
        close(folder);
    }
    return descriptor;
}

Path path_keeping_link(const DataRoots *roots, const char *given, const Path *real) {
    const Path full = path_join(given[0] == '/' ? "/" : roots->paths[0], given);
    Path folder;
    return realpath(path_folder(full.text).text, folder.text)
               ? path_join(folder.text, path_name(full.text))
               : *real;
}

bool path_resolve_folder(const char *given, Path *path, Error *error) {
    Path start = {"/"};
    if (given[0] != '/' && !getcwd(start.text, sizeof start.text)) {
        return FAIL_ERRNO(error, errno, "Cannot find the working directory");
    }
    const Path full = path_join(start.text, given);
    Path folder;
    if (!path_resolve(&(DataRoots){1, {"/"}}, path_folder(full.text).text, &folder, error)) {
        return false;
    }
    *path = path_join(folder.text, path_name(full.text));
    return true;
}

bool path_is_series(const Path *path) {
    struct stat status;
    return stat(path->text, &status) == 0 ? S_ISDIR(status.st_mode)
                                          : strpbrk(path_name(path->text), WILDCARDS) != NULL;
}

void path_drop_final_slashes(Path *path) {
    for (size_t end = strlen(path->text); end > 1 && path->text[end - 1] == '/'; end--) {
        path->text[end - 1] = '\0';
    }
}

Path path_folder(const char *path) {
    Path folder;
    int length = (int)(path_name(path) - path) - 1;
    snprintf(folder.text, sizeof folder.text, "%.*s", length > 0 ? length : 1, path);
    return folder;
}

Path path_join(const char *folder, const char *name) {
    Path path = {""};
    text_append(path.text, sizeof path.text, "%s%s%s", folder,
                text_ends_with(folder, "/") ? "" : "/", name);
    return path;
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

Path path_from(const char *from, const char *to) {
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++) {
        shared = from[i] == '/' ? i + 1 : shared;
    }
    Path way = {""};
    for (const char *slash = from + shared; (slash = strchr(slash, '/')); slash++) {
        text_append(way.text, sizeof way.text, "../");
    }
    text_append(way.text, sizeof way.text, "%s", to + shared);
    return way;
}

bool make_folders(Path folder, Error *error) {
    if (access(folder.text, F_OK) == 0) {
        return true;
    }
    for (char *at = folder.text; at;) {
        at = strchr(at + 1, '/');
        if (at) {
            *at = '\0';
        }
        if (access(folder.text, F_OK) != 0 && resolved_mkdir(folder.text, 0777) != 0 &&
            errno != EEXIST) {
            return FAIL_ERRNO(error, errno, "Cannot make the folder %s", folder.text);
        }
        if (at) {
            *at = '/';
        }
    }
    return true;
}

ShortText slice_file_name(int64_t index) {
    ShortText name = {""};
    text_append(name.text, sizeof name.text, "slice_%05" PRId64 ".tif", index);
    return name;
}

bool is_slice_file_name(const char *name) {
    const char *digits = text_starts_with(name, "slice_") ? name + strlen("slice_") : "";
    return strspn(digits, "0123456789") >= 5 &&
           strcmp(digits + strspn(digits, "0123456789"), ".tif") == 0;
}
