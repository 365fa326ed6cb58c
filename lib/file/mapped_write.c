#include "lib/file/mapped_write.h"

#include "lib/base/numbers.h"
#include "lib/base/parallel.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#define LEAST_MAPPED (8 * HUGE_PAGE)
#define WRITES_PER_TRIAL 64 // how often the slower way is tried again, in case it was unlucky

bool write_times_pick_map(const WriteTimes *times, int64_t bytes) {
    if (bytes < LEAST_MAPPED || times->cannot_map) {
        return false;
    }
    const bool is_trial = times->writes % WRITES_PER_TRIAL == 1;
    return (times->mapped_rate >= times->plain_rate) != is_trial;
}

void write_times_record(WriteTimes *times, bool was_mapped, int64_t bytes, double seconds) {
    if (bytes >= LEAST_MAPPED) {
        double *rate = was_mapped ? &times->mapped_rate : &times->plain_rate;
        const double latest = (double)bytes / seconds;
        *rate = *rate > 0 ? (*rate + latest) / 2 : latest;
        times->writes++;
    }
}

// Other file systems fetch a page from the network before it is written, or copy it anew.
static bool is_fit_to_map(int descriptor, int64_t end) {
    struct statfs system;
    struct stat file;
    return fstatfs(descriptor, &system) == 0 &&
           (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC) &&
           fstat(descriptor, &file) == 0 && file.st_size >= end;
}

typedef struct {
    char *map;
    const char *from;
    int64_t start, end; // in the map
} MappedCopy;

// The kernel copies, since it returns an error where memcpy would get SIGBUS. The call must be
// process_vm_readv, because process_vm_writev dirties pages behind the file system's back.
static bool fill_pages(void *context, int64_t first, int64_t end, Error *error) {
    const MappedCopy *copy = context;
    const int64_t start = max64(first * HUGE_PAGE, copy->start);
    const size_t bytes = (size_t)(min64(end * HUGE_PAGE, copy->end) - start);
    const struct iovec to = {copy->map + start, bytes};
    const struct iovec from = {(void *)(copy->from + (start - copy->start)), bytes};
    const bool ok = process_vm_readv(getpid(), &to, 1, &from, 1, 0) == (ssize_t)bytes;
    // Each thread unmaps its own pages. They stay in the file.
    madvise(copy->map + first * HUGE_PAGE, (size_t)(start - first * HUGE_PAGE) + bytes,
            MADV_DONTNEED);
    return ok || FAIL(error, ERROR_IO, "A mapped write fell short.");
}

bool write_mapped(int descriptor, const void *from, int64_t bytes, int64_t position) {
    const int64_t start = position % HUGE_PAGE;
    const size_t length = (size_t)(start + bytes);
    char *map =
        is_fit_to_map(descriptor, position + bytes)
            ? mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, position - start)
            : MAP_FAILED;
    if (map == MAP_FAILED) {
        return false;
    }
    madvise(map, length, MADV_HUGEPAGE);
    madvise(map, length, MADV_RANDOM); // no read-ahead into another thread's pages
    Error unused;
    const bool ok = parallel_for(divide_up(start + bytes, HUGE_PAGE), 1, fill_pages,
                                 &(MappedCopy){map, from, start, start + bytes}, &unused);
    munmap(map, length);
    return ok;
}
