// Noticing that a file is HDF5, and that another program is writing it, whether or not it takes
// HDF5's lock.

#include "lib/format/hdf5/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>

#define SUPERBLOCK_HEAD_BYTES 12
#define WRITING_FLAGS 0x05 // plain and SWMR

// Linux refuses a read lease while any process has the file open for writing. Only the owner may
// ask, and network file systems refuse leases for other reasons too.
static bool has_local_writer(int descriptor) {
    struct statfs system;
    if (fstatfs(descriptor, &system) != 0 ||
        !(system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
          system.f_type == BTRFS_SUPER_MAGIC || system.f_type == TMPFS_MAGIC ||
          system.f_type == OVERLAYFS_SUPER_MAGIC) ||
        fcntl(descriptor, F_SETSIG, SIGURG) != 0) { // A broken lease's SIGIO would kill.
        return false;
    }
    if (fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0) {
        return errno == EAGAIN;
    }
    fcntl(descriptor, F_SETLEASE, F_UNLCK);
    return false;
}

// A user block of 512 bytes, or of a larger power of two, may come first.
static bool find_superblock(int descriptor, unsigned char head[SUPERBLOCK_HEAD_BYTES]) {
    for (off_t at = 0; pread(descriptor, head, SUPERBLOCK_HEAD_BYTES, at) == SUPERBLOCK_HEAD_BYTES;
         at = at ? 2 * at : 512) {
        if (memcmp(head, "\x89HDF\r\n\x1a\n", 8) == 0) {
            return true;
        }
    }
    return false;
}

bool hdf5_may_be(const char *path) {
    Error unused;
    unsigned char head[SUPERBLOCK_HEAD_BYTES];
    const int descriptor = open_to_read(path, &unused);
    if (descriptor < 0) {
        return true;
    }
    const bool is_hdf5 = find_superblock(descriptor, head);
    close(descriptor);
    return is_hdf5;
}

// From version 3, a writer on any machine marks the superblock until it closes the file.
static bool is_marked_open(int descriptor) {
    unsigned char head[SUPERBLOCK_HEAD_BYTES];
    return find_superblock(descriptor, head) && head[8] >= 3 && (head[11] & WRITING_FLAGS);
}

bool hdf5_check_no_writer(const char *path, Error *error) {
    const int descriptor = open_to_read(path, error);
    if (descriptor < 0) {
        return false;
    }
    const bool is_open = (flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
                         has_local_writer(descriptor);
    const bool is_marked = is_marked_open(descriptor);
    close(descriptor);
    if (is_open) {
        return FAIL(error, ERROR_UNREADABLE_FILE,
                    "Another program has %s open for writing. Close it there first.", path);
    }
    return !is_marked ||
           FAIL(error, ERROR_UNREADABLE_FILE,
                "%s is marked as open for writing. Wait until its writer closes it. If the writer "
                "crashed, run \"h5clear -s\" on the file.",
                path);
}
