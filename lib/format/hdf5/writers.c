// Noticing that a file is HDF5, and that another program is writing it, whether or not it takes
// HDF5's lock.

#include "lib/format/growth.h"
#include "lib/format/hdf5/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#define SUPERBLOCK_HEAD_BYTES 12
#define WRITING 0x01
#define WRITING_WITH_SWMR 0x04
#define UNMARKED (-1)
#define QUIET_SECONDS 0.2
#define DEAD_SECONDS 600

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
static int writing_flags(int descriptor) {
    unsigned char head[SUPERBLOCK_HEAD_BYTES];
    return find_superblock(descriptor, head) && head[8] >= 3
               ? head[11] & (WRITING | WRITING_WITH_SWMR)
               : UNMARKED;
}

static double quiet_seconds(int descriptor) {
    struct stat status = {0};
    struct timespec now;
    fstat(descriptor, &status);
    clock_gettime(CLOCK_REALTIME, &now);
    return fabs((double)(now.tv_sec - status.st_mtim.tv_sec) +
                1e-9 * (double)(now.tv_nsec - status.st_mtim.tv_nsec));
}

static bool is_open_elsewhere(int descriptor) {
    return has_local_writer(descriptor) ||
           (flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK);
}

bool hdf5_has_swmr_writer(const char *path) {
    const int descriptor = open_to_read(path, &(Error){0});
    const int flags = descriptor >= 0 ? writing_flags(descriptor) : 0;
    if (descriptor >= 0) {
        close(descriptor);
    }
    return flags > 0 && (flags & WRITING_WITH_SWMR);
}

// A writer fails if it meets our lock. So a file that is followed is asked for its lock only if it
// has no mark, and has just not been written.
bool hdf5_check_no_writer(const char *path, Error *error) {
    const int descriptor = open_to_read(path, error);
    if (descriptor < 0) {
        return false;
    }
    const bool may_grow = parser_growth()->is_allowed;
    const int flags = writing_flags(descriptor);
    const double quiet = quiet_seconds(descriptor);
    const bool is_open =
        may_grow ? flags == UNMARKED && (quiet < QUIET_SECONDS || is_open_elsewhere(descriptor))
                 : is_open_elsewhere(descriptor);
    close(descriptor);
    const bool has_swmr = flags > 0 && (flags & WRITING_WITH_SWMR);
    if (has_swmr ? may_grow : !is_open && flags <= 0) {
        return true;
    }
    const char *remedy = has_swmr ? "Wait until its writer closes it, or give fbp \"follow\": true."
                                  : "Close it there first.";
    return is_open || quiet < DEAD_SECONDS
               ? FAIL(error, ERROR_UNREADABLE_FILE, "Another program has %s open for writing. %s",
                      path, remedy)
               : FAIL(error, ERROR_UNREADABLE_FILE,
                      "%s is marked as open for writing, and has not changed for %.0f minutes. %s "
                      "Only if the writer is surely dead, run \"h5clear -s\" on the file.",
                      path, quiet / 60, remedy);
}
