#include "lib/file/stamps.h"

#include "lib/base/digest.h"
#include "lib/base/heartbeat.h"
#include "lib/file/resolved.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

static bool same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool same_content(const struct stat *a, const struct stat *b) {
    return same_file(a, b) && a->st_size == b->st_size && same_time(a->st_mtim, b->st_mtim);
}

// A change in the same clock tick as the previous change leaves a file's times as they are. This
// waits out the kernel's short tick. It returns false for a fresh file whose times are whole
// seconds.
static bool outwait_clock_tick(struct timespec changed) {
    struct timespec now;
    struct timespec tick;
    clock_gettime(CLOCK_REALTIME, &now);
    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    double age =
        (double)(now.tv_sec - changed.tv_sec) + 1e-9 * (double)(now.tv_nsec - changed.tv_nsec);
    if (changed.tv_nsec == 0) {
        return age > 2;
    }
    if (age >= 0 && age < 1e-9 * (double)tick.tv_nsec) {
        nanosleep(&tick, NULL);
    }
    return true;
}

// Writes through a memory map can leave a file's times alone too. A read lease is refused while
// anyone has the file open for writing; network file systems refuse it for other reasons as well.
static bool has_writer(const char *path) {
    const int descriptor = resolved_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    if (descriptor < 0) {
        return false;
    }
    struct statfs system = {0};
    fstatfs(descriptor, &system);
    const bool is_local = system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
                          system.f_type == BTRFS_SUPER_MAGIC || system.f_type == TMPFS_MAGIC ||
                          system.f_type == OVERLAYFS_SUPER_MAGIC;
    // A writer that comes just now would raise SIGIO, which kills; SIGURG is ignored.
    const bool refused = is_local && fcntl(descriptor, F_SETSIG, SIGURG) == 0 &&
                         fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    close(descriptor);
    return refused;
}

static bool append(Stamps *stamps, const char *path, const struct stat *status, Error *error) {
    if (stamps->count == stamps->capacity) {
        int capacity = 2 * stamps->capacity + 2;
        Stamp *items = reallocarray(stamps->items, (size_t)capacity, sizeof *items);
        if (!items) {
            return FAIL_ERRNO(error, ENOMEM, "Cannot keep track of %s", path);
        }
        stamps->items = items;
        stamps->capacity = capacity;
    }
    char *copy = strdup(path);
    if (!copy) {
        return FAIL_ERRNO(error, ENOMEM, "Cannot keep track of %s", path);
    }
    stamps->items[stamps->count++] = (Stamp){copy, *status};
    return true;
}

bool stamps_add(Stamps *stamps, const char *path, Error *error) {
    for (int i = 0; stamps && i < stamps->count; i++) {
        if (strcmp(stamps->items[i].path, path) == 0) {
            return true;
        }
    }
    return !stamps || stamps_append(stamps, path, error);
}

bool stamps_append_settled(Stamps *stamps, const char *path, Error *error) {
    struct stat status;
    heartbeat();
    return (stat(path, &status) == 0 || FAIL_ERRNO(error, errno, "Cannot open %s", path)) &&
           append(stamps, path, &status, error);
}

bool stamps_append(Stamps *stamps, const char *path, Error *error) {
    if (!stamps_append_settled(stamps, path, error)) {
        return false;
    }
    stamps->too_fresh = !outwait_clock_tick(stamps->items[stamps->count - 1].status.st_ctim) ||
                        has_writer(path) || stamps->too_fresh;
    return true;
}

bool stamps_copy(Stamps *copy, const Stamps *stamps, Error *error) {
    *copy = (Stamps){.too_fresh = stamps->too_fresh};
    for (int i = 0; i < stamps->count; i++) {
        if (!append(copy, stamps->items[i].path, &stamps->items[i].status, error)) {
            stamps_clear(copy);
            return false;
        }
    }
    return true;
}

void stamps_clear(Stamps *stamps) {
    for (int i = 0; i < stamps->count; i++) {
        free(stamps->items[i].path);
    }
    free(stamps->items);
    *stamps = (Stamps){0};
}

bool stamps_equal(const Stamps *a, const Stamps *b) {
    bool equal = a->count == b->count;
    for (int i = 0; equal && i < a->count; i++) {
        equal = same_content(&a->items[i].status, &b->items[i].status) &&
                same_time(a->items[i].status.st_ctim, b->items[i].status.st_ctim);
    }
    return equal;
}

uint64_t stamps_digest(const Stamps *stamps, uint64_t digest) {
    for (int i = 0; i < stamps->count; i++) {
        const struct stat *status = &stamps->items[i].status;
        // Some network file systems keep the nanoseconds only on the machine that wrote the file.
        const int64_t facts[] = {status->st_size, status->st_mtim.tv_sec};
        digest = digest_bytes(digest, facts, sizeof facts);
    }
    return digest;
}

uint64_t stamps_local_digest(const Stamps *stamps, uint64_t digest) {
    for (int i = 0; i < stamps->count; i++) {
        const struct stat *status = &stamps->items[i].status;
        const int64_t facts[] = {(int64_t)status->st_dev, (int64_t)status->st_ino,
                                 status->st_mtim.tv_nsec, status->st_ctim.tv_sec,
                                 status->st_ctim.tv_nsec};
        digest = digest_bytes(digest, facts, sizeof facts);
    }
    return stamps_digest(stamps, digest);
}

bool stamps_verify(const Stamps *stamps, Error *error) {
    for (int i = 0; i < stamps->count; i++) {
        const Stamp *stamp = &stamps->items[i];
        struct stat status;
        if (stat(stamp->path, &status) != 0 || !same_content(&status, &stamp->status)) {
            return FAIL(error, ERROR_FILE_CHANGED,
                        "%s was changed or removed while the job read it. Run the job again when "
                        "the file is complete.",
                        stamp->path);
        }
    }
    return true;
}

bool stamps_include(const Stamps *stamps, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) {
        return false;
    }
    for (int i = 0; i < stamps->count; i++) {
        if (same_file(&status, &stamps->items[i].status)) {
            return true;
        }
    }
    return false;
}
