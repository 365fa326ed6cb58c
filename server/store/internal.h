// What the store's own files share.
#pragma once

#include "server/store/store.h"

// What a cache entry is a copy of.
typedef struct {
    Stamps stamps;
    char dataset[LONGEST_DATASET_NAME];
    uint64_t view;
    Box box;
} Origin;

struct Array {
    char name[LONGEST_ARRAY_NAME + 1];
    Origin *origin; // NULL unless the array is a cache entry
    char *notes;    // see array_notes
    Tensor tensor;
    CsrShape csr; // has 0 rows unless the array is a CSR matrix
    int64_t bytes;
    bool listed;    // whether it can be found by name or origin; counts as a reference
    bool is_moving; // set by a thread that holds a reference but not the lock
    int references, pins;
    uint64_t last_used;
    Array *next;
};

struct Store {
    Device *device;
    Budget *host;
    Channel *channel;
    _Atomic int running_jobs;
    pthread_mutex_t lock; // never held across a transfer or an allocation
    pthread_cond_t moved;
    Array *arrays;
    Array *dead;              // to be freed once the lock is released
    struct Promise *promises; // of unfinished jobs, newest first
    uint64_t clock;
};

// Call these with the lock held. store_list_as takes the name from any other array that has it.
void store_list_as(Store *store, Array *array, const char *name);
void store_unlist(Store *store, Array *array);
void store_drop_reference(Store *store, Array *array);
// Releases the lock, and frees the arrays that lost their last reference under it.
void store_unlock(Store *store);

// Call these without the lock.
Array *store_allocate(Store *store, DType dtype, const Shape *shape, bool on_device, Error *error);
void store_free_elements(Store *store, const Tensor *tensor, int64_t bytes);
bool store_evict_from_device(void *context);
bool store_evict_from_host(void *context);
int64_t store_host_room(Store *store);
bool store_fits_device(Store *store, int64_t bytes, int64_t headroom, Effort effort);
