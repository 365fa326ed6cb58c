// System calls on resolved paths: absolute ones, without symbolic links or "..". Each call walks
// the path one folder at a time and follows no link. So a link that is put in the way after
// path_resolve has checked the path makes the call fail, and cannot lead out of the data roots.
//
// Each returns what its system call returns, and leaves the cause of a failure in errno.
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <sys/stat.h>

// Opens the folder that holds the path's last part, only for use with openat and its like.
int resolved_open_parent(const char *path);
// The descriptor is closed on exec.
int resolved_open(const char *path, int flags, mode_t mode);
DIR *resolved_opendir(const char *path);
// Describes a link at the end of the path itself, as lstat does.
int resolved_stat(const char *path, struct stat *status);
// Asks with the effective user, as eaccess does. This one call follows a link at the end.
int resolved_access(const char *path, int mode);
int resolved_mkdir(const char *path, mode_t mode);
// Removes a file or an empty folder.
int resolved_remove(const char *path);
// Unless it may replace, this fails with EEXIST if the new name is taken.
int resolved_rename(const char *from, const char *to, bool may_replace);
// Swaps two names at once. Some file systems cannot, and fail with EINVAL.
int resolved_exchange(const char *first, const char *second);
