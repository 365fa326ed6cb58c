#include "lib/base/system.h"

#include "lib/base/numbers.h"
#include "lib/base/text.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

double system_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds) {
    const time_t whole = (time_t)seconds;
    const struct timespec deadline = {whole, (long)((seconds - (double)whole) * 1e9)};
    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &deadline) == 0;
}

uint64_t system_random(void) {
    uint64_t bits = 0;
    if (getrandom(&bits, sizeof bits, 0) != sizeof bits) {
        bits = (uint64_t)(system_seconds() * 1e9) * 0x9e3779b97f4a7c15U + (uint64_t)getpid();
    }
    return bits;
}

int system_cpu_count(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        return CPU_COUNT(&allowed);
    }
    return (int)max64(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

// The lowest limit in `file` of the control group and its ancestors. Modifies `group`.
static int64_t group_limit(const char *mount, char *group, const char *file) {
    int64_t least = INT64_MAX;
    for (;;) {
        char path[PATH_MAX] = "";
        text_append(path, sizeof path, "%s%s/%s", mount, group, file);
        FILE *stream = fopen(path, "re");
        if (stream) {
            char text[32] = "";
            int64_t limit = 0;
            if (fscanf(stream, "%31s", text) == 1 && parse_integer(text, &limit)) {
                least = min64(least, limit);
            }
            fclose(stream);
        }
        char *slash = strrchr(group, '/');
        if (!slash) {
            return least;
        }
        *slash = '\0';
    }
}

int64_t system_memory_bytes(void) {
    int64_t bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups) {
        return bytes;
    }
    char line[PATH_MAX];
    while (fgets(line, sizeof line, groups)) {
        line[strcspn(line, "\n")] = '\0';
        char *version_1 = strstr(line, ":memory:");
        if (text_starts_with(line, "0::")) {
            bytes = min64(bytes, group_limit("/sys/fs/cgroup", line + 3, "memory.max"));
        } else if (version_1) {
            bytes = min64(bytes, group_limit("/sys/fs/cgroup/memory", version_1 + 8,
                                             "memory.limit_in_bytes"));
        }
    }
    fclose(groups);
    return bytes;
}

static void *refuse(int64_t bytes, Error *error) {
    error_set(error, ERROR_OUT_OF_MEMORY, "", "The system has no %s of memory to give.",
              format_bytes(bytes).text);
    return NULL;
}

void *allocate(int64_t count, int64_t size, Error *error) {
    void *memory = calloc((size_t)max64(count, 1), (size_t)size);
    return memory ? memory : refuse(count * size, error);
}

void *allocate_pages(int64_t bytes, Error *error) {
    bool huge = bytes >= 2 * HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : 4 * KIB, (size_t)max64(bytes, 1)) != 0) {
        return refuse(bytes, error);
    }
    if (huge) {
        madvise(memory, (size_t)bytes, MADV_HUGEPAGE);
    }
    return memory;
}

void release_pages(void *memory, int64_t bytes) {
    if (memory) {
        const int64_t page = sysconf(_SC_PAGESIZE);
        madvise(memory, (size_t)(bytes / page * page), MADV_DONTNEED);
    }
    free(memory);
}
