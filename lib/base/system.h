// The clocks, processors and memory that this process can use.
#pragma once

#include "lib/base/error.h"

#include <pthread.h>
#include <stdint.h>

// Seconds from an arbitrary start; never goes back.
double system_seconds(void);
// Waits on a condition; false once system_seconds has reached `seconds`.
bool wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds);
uint64_t system_random(void);
int system_cpu_count(void);
// The machine's memory, or the limit of this process's control group if that is less (as in Slurm).
int64_t system_memory_bytes(void);

// Zeroed memory for bookkeeping, outside the budgets; free() it. NULL with an error.
void *allocate(int64_t count, int64_t size, Error *error);
// Uninitialised, page-aligned memory for array data, on huge pages where it can be; free() it.
void *allocate_pages(int64_t bytes, Error *error);
// Frees memory from allocate_pages and returns its pages to the system, which free() may not do.
void release_pages(void *memory, int64_t bytes);
