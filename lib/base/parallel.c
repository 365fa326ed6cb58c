#include "lib/base/parallel.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <pthread.h>

// More threads than this do not read a cached file or copy memory any faster.
#define MOST_COPYING 8
#define MOST_THREADS 32

typedef struct {
    ParallelPart run;
    void *context;
    int64_t first, end;
    pthread_t thread;
    bool has_thread, ok;
    Error error;
} ThreadTask;

static void *run_task(void *argument) {
    ThreadTask *part = argument;
    part->ok = part->run(part->context, part->first, part->end, &part->error);
    return NULL;
}

static bool run_in_threads(int64_t count, int64_t wanted, ParallelPart part, void *context,
                           Error *error) {
    if (wanted < 2) {
        return part(context, 0, count, error);
    }
    int64_t threads = min64(wanted, system_cpu_count());
    ThreadTask parts[MOST_THREADS];
    for (int64_t i = threads - 1; i >= 0; i--) {
        parts[i] = (ThreadTask){.run = part,
                                .context = context,
                                .first = count * i / threads,
                                .end = count * (i + 1) / threads};
        parts[i].has_thread =
            i > 0 && pthread_create(&parts[i].thread, NULL, run_task, &parts[i]) == 0;
        if (!parts[i].has_thread) {
            run_task(&parts[i]);
        }
    }
    bool ok = true;
    for (int64_t i = 0; i < threads; i++) {
        if (parts[i].has_thread) {
            pthread_join(parts[i].thread, NULL);
        }
        if (ok && !parts[i].ok) {
            *error = parts[i].error;
            ok = false;
        }
    }
    return ok;
}

bool parallel_for(int64_t count, int64_t grain, ParallelPart part, void *context, Error *error) {
    return run_in_threads(count, min64(count / max64(grain, 1), MOST_COPYING), part, context,
                          error);
}

bool parallel_compute(int64_t count, int64_t grain, ParallelPart part, void *context,
                      Error *error) {
    return run_in_threads(count, min64(count / max64(grain, 1), MOST_THREADS), part, context,
                          error);
}
