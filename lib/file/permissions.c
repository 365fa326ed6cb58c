#include "lib/file/permissions.h"

#include "lib/file/resolved.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define POSIX_ACL "system.posix_acl_access"
#define NFS4_ACL "system.nfs4_acl"

// The mode is checked as well, because root may write any file.
bool permissions_allow_replacing(const char *path, Error *error) {
    struct stat old;
    return resolved_stat(path, &old) != 0 ||
           (old.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH) && resolved_access(path, W_OK) == 0) ||
           FAIL(error, ERROR_PERMISSION_DENIED,
                "%s is read-only, so it is not replaced. Choose another name.", path);
}

// A file that may not be opened shows its ACL only by its path.
static ssize_t read_acl(const char *path, const char *kind, char acl[XATTR_SIZE_MAX]) {
    const int old = resolved_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    if (old < 0) {
        return errno == EACCES || errno == EWOULDBLOCK ? lgetxattr(path, kind, acl, XATTR_SIZE_MAX)
                                                       : -1;
    }
    const ssize_t bytes = fgetxattr(old, kind, acl, XATTR_SIZE_MAX);
    const int number = errno;
    close(old);
    errno = number;
    return bytes;
}

static bool copy_acl(int descriptor, const char *path, const char *kind) {
    char acl[XATTR_SIZE_MAX];
    const ssize_t bytes = read_acl(path, kind, acl);
    if (bytes >= 0) {
        return fsetxattr(descriptor, kind, acl, (size_t)bytes, 0) == 0;
    }
    // The new file may have inherited an ACL from its folder, where the old file had none.
    return errno == ENOTSUP || (errno == ENODATA && (fgetxattr(descriptor, kind, NULL, 0) < 0 ||
                                                     fremovexattr(descriptor, kind) == 0));
}

bool permissions_copy(int descriptor, const char *path, Error *error) {
    struct stat old;
    struct stat own;
    if (resolved_stat(path, &old) != 0 || fstat(descriptor, &own) != 0) {
        return errno == ENOENT || FAIL_ERRNO(error, errno, "Cannot replace %s", path);
    }
    // Some file systems refuse every such change, so only what differs must succeed.
    const mode_t mode = old.st_mode & ACCESSPERMS;
    const bool has_group = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                           own.st_gid == old.st_gid ||
                           fchown(descriptor, (uid_t)-1, old.st_gid) == 0;
    return (has_group && copy_acl(descriptor, path, POSIX_ACL) &&
            (fchmod(descriptor, mode) == 0 || (own.st_mode & ACCESSPERMS) == mode) &&
            copy_acl(descriptor, path, NFS4_ACL)) ||
           FAIL_ERRNO(error, errno, "%s is not replaced, because its %s cannot be kept", path,
                      has_group ? "permissions" : "group");
}
