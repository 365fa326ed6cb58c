// The data roots: the only folders whose files may be read or written.
#pragma once

#include "lib/base/text.h"

#include <limits.h>

#define MAX_DATA_ROOTS 32
#define WILDCARDS "*?["

typedef struct {
    int count;
    char *paths[MAX_DATA_ROOTS]; // absolute, without symbolic links
} DataRoots;

typedef struct {
    char text[PATH_MAX];
} Path;

bool data_roots_add(DataRoots *roots, const char *folder, Error *error);
void data_roots_clear(DataRoots *roots);
// Whether a resolved path lies under a root.
bool data_roots_hold(const DataRoots *roots, const char *real);

// The real path that `given` leads to, which need not exist but must be under a root.
// A relative path starts at the first root.
bool path_resolve(const DataRoots *roots, const char *given, Path *real, Error *error);
// From now on, each real path that is resolved in this process is shown to the observer.
void paths_observe(void (*observer)(const char *real));
// Like path_resolve, for a regular file that must exist.
bool path_resolve_file(const DataRoots *roots, const char *given, Path *real, Error *error);
// For a client, which has no roots: `given` with its folder resolved, from the working directory.
bool path_resolve_folder(const char *given, Path *path, Error *error);
// Opens a regular file by its resolved path, and follows no links (see resolved.h). Returns the
// descriptor, or a negative number with an error.
int open_to_read(const char *path, Error *error);
// The same, where `folder` is what resolved_open_parent gave for the path.
int open_to_read_in(int folder, const char *path, Error *error);
// `given` with only its folder resolved. This differs from `real` if the file is a symbolic link.
Path path_keeping_link(const DataRoots *roots, const char *given, const Path *real);
// Whether a resolved path is a folder, or a pattern such as "tomo_*.tif" and not a file.
bool path_is_series(const Path *path);
void path_drop_final_slashes(Path *path);
// The folder of an absolute path.
Path path_folder(const char *path);
Path path_join(const char *folder, const char *name);
const char *path_name(const char *path);
// The names of the files in a folder of TIFFs that tomod writes.
ShortText slice_file_name(int64_t index);
bool is_slice_file_name(const char *name);
// The relative path from the folder of `from` to `to`. Both must be resolved.
Path path_from(const char *from, const char *to);
// Makes a folder and its missing parents, like mkdir -p. The path must be resolved.
bool make_folders(Path folder, Error *error);
