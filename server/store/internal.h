// What the store's own files share.
#pragma once

#include "server/store/names.h"
#include "server/store/transfer.h"

#include <sys/queue.h>

// An array is large if no more than this many of its size fit on the device.
#define MOST_LARGE_ARRAYS 1024

// What a cache entry is a copy of.
typedef struct {
    Stamps stamps;
    char dataset[LONGEST_DATASET_NAME];
    uint64_t view;
    Box box;
} Origin;

// Each array is on one shelf, so that making room never has to look at all of them. The first two
// have the arrays that may leave the device, least recently used first.
typedef enum { SHELF_LARGE, SHELF_SMALL, SHELF_CACHE, SHELF_OTHERS, SHELF_COUNT } ShelfKind;

typedef struct {
    TAILQ_HEAD(, Array) arrays;
    int64_t count, bytes;
} Shelf;

struct Array {
    Name name;      // first, so that an entry of the table is also its array
    Origin *origin; // NULL unless the array is a cache entry
    char *notes;    // see array_notes
    Tensor tensor;
    CsrShape csr; // has 0 rows unless the array is a CSR matrix
    int64_t bytes;
    bool listed;    // whether it can be found by name or origin; counts as a reference
    bool is_moving; // set by a thread that holds a reference but not the lock
    int references, pins;
    uint64_t last_used;
    Shelf *shelf;
    TAILQ_ENTRY(Array) link;
    Array *next_dead;
};

struct Store {
    Device *device;
    Budget *host;
    Channel *channel;
    _Atomic int running_jobs;
    pthread_mutex_t lock; // never held across a transfer or an allocation
    pthread_cond_t moved;
    Shelf shelves[SHELF_COUNT];
    Names named;
    Names promises; // of unfinished jobs
    LIST_HEAD(, Transfer) transfers;
    Array *dead; // to be freed once the lock is released
    int64_t named_bytes;
    int64_t leaving_bytes; // of the arrays on their way from the device to the host
    int64_t own_device_bytes, own_host_bytes; // what the daemon holds even without arrays or jobs
    uint64_t clock;
};

static inline bool array_is_named(const Array *array) {
    return array->listed && !array->origin;
}

// Call these with the lock held. store_list_as takes the name from any other array that has it.
void store_list_as(Store *store, Array *array, const char *name);
void store_unlist(Store *store, Array *array);
void store_drop_reference(Store *store, Array *array);
// Call this after a change to whether the array is pinned, moving or listed.
void store_reshelve(Store *store, Array *array);
// Releases the lock, and frees the arrays that lost their last reference under it.
void store_unlock(Store *store);

// Call these without the lock.
Array *store_allocate(Store *store, DType dtype, const Shape *shape, bool on_device, Error *error);
void store_free_elements(Store *store, const Tensor *tensor, int64_t bytes);
bool store_evict_from_device(void *context);
bool store_evict_from_host(void *context);
// Frees the largest array that only stalled transfers hold. Returns false if there is none.
bool store_take_from_stalled(Store *store, bool only_on_host);
int64_t store_host_room(Store *store);
bool store_fits_device(Store *store, int64_t bytes, int64_t headroom, Effort effort);
