#include "lib/file/disk_space.h"

#include "lib/base/numbers.h"
#include "lib/file/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LEAST_SLOW_TO_FREE (64 * MIB)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t freed = PTHREAD_COND_INITIALIZER;
static int files_being_freed;

static void count_freeing(int change) {
    pthread_mutex_lock(&lock);
    files_being_freed += change;
    pthread_cond_broadcast(&freed);
    pthread_mutex_unlock(&lock);
}

static void await_freeing(void) {
    pthread_mutex_lock(&lock);
    while (files_being_freed > 0) {
        pthread_cond_wait(&freed, &lock);
    }
    pthread_mutex_unlock(&lock);
}

static void *free_file(void *descriptor) {
    close((int)(intptr_t)descriptor);
    count_freeing(-1);
    return NULL;
}

void disk_close(int descriptor) {
    struct stat file;
    if (fstat(descriptor, &file) != 0 || file.st_nlink > 0 || file.st_size < LEAST_SLOW_TO_FREE) {
        close(descriptor);
        return;
    }
    count_freeing(1);
    void *argument = (void *)(intptr_t)descriptor; // NOLINT(performance-no-int-to-ptr)
    pthread_t thread;
    if (pthread_create(&thread, NULL, free_file, argument) == 0) {
        pthread_detach(thread);
    } else {
        free_file(argument);
    }
}

static int64_t free_bytes(int descriptor) {
    struct statvfs disk;
    return fstatvfs(descriptor, &disk) == 0 && disk.f_blocks > 0
               ? (int64_t)(disk.f_bavail * disk.f_frsize)
               : INT64_MAX;
}

bool disk_await_space(int descriptor, int64_t bytes) {
    if (bytes > free_bytes(descriptor)) {
        await_freeing();
    }
    return bytes <= free_bytes(descriptor);
}

bool disk_check_space(int descriptor, const char *name, int64_t bytes, Error *error) {
    return disk_await_space(descriptor, bytes) ||
           FAIL(error, ERROR_DISK_FULL, "It takes %s to write %s, and its disk has %s free.",
                format_bytes(bytes).text, name, format_bytes(free_bytes(descriptor)).text);
}

bool disk_reserve(const RawArray *array, Error *error) {
    const int64_t bytes = shape_count(&array->shape) * array->stored.size;
    if (bytes == 0 || fallocate(array->descriptor, 0, array->offset, bytes) == 0 ||
        errno == EOPNOTSUPP) {
        return true;
    }
    await_freeing(); // a quota does not show in the free space
    return fallocate(array->descriptor, 0, array->offset, bytes) == 0 ||
           FAIL_ERRNO(error, errno, "Cannot reserve %s for %s", format_bytes(bytes).text,
                      array->path);
}

bool scratch_open(RawArray *raw, const char *folder, Error *error) {
    Path name = path_join(folder, ".tomod-XXXXXX");
    raw->descriptor = mkostemp(name.text, O_CLOEXEC);
    if (raw->descriptor < 0) {
        return FAIL(error, ERROR_IO,
                    "Cannot make %s. Does the folder exist, and may tomod write there?", raw->path);
    }
    unlink(name.text);
    const int64_t bytes = shape_count(&raw->shape) * raw->stored.size;
    return disk_check_space(raw->descriptor, raw->path, bytes, error) && disk_reserve(raw, error);
}
