// Named arrays and the file cache. Any thread may call these.
//
// An array lives on the device or in host memory. When the device runs short, cached file data are
// dropped and then named arrays move to the host, least recently used first. A reference keeps an
// array alive after its name is gone; a pin also keeps it in place.
#pragma once

#include "lib/device/channel.h"
#include "lib/format/reader.h"
#include "lib/sparse/csr.h"

#define LONGEST_ARRAY_NAME 128

typedef struct Store Store;
typedef struct Array Array;

typedef struct {
    char name[LONGEST_ARRAY_NAME + 1];
    DType dtype;
    Shape shape;
    int64_t bytes;
    bool on_device;
    bool is_csr;
    int64_t nnz;
} ArrayInfo;

typedef struct {
    int64_t arrays, array_bytes, cache_entries, cache_bytes;
} StoreTotals;

// Takes charge of reclaiming for both budgets.
Store *store_open(Device *device, Budget *host, Error *error);
void store_close(Store *store);
StoreTotals store_totals(Store *store);

// What the store may do to make room.
typedef enum { ROOM_FREE, ROOM_BY_DROPPING_CACHE, ROOM_BY_MOVING_ARRAYS } Effort;
// Device memory that allocations can get.
int64_t store_device_room(Store *store, Effort effort);
// Whether allocations can get so much, by any effort.
bool store_has_room(Store *store, int64_t bytes);
// A running job has planned on the free device memory, so uploads then prefer host memory.
void store_count_running_jobs(Store *store, int change);

// Device memory to leave free for other work: the preferred amount, and the minimum.
typedef struct {
    int64_t wanted, needed;
} Headroom;

// Enough headroom for the slabs of any small job to overlap well.
int64_t store_ample_headroom(const Store *store);

// A new array without a name, dense, referenced and pinned.
Array *store_create(Store *store, DType dtype, const Shape *shape, Headroom headroom, Error *error);
Array *store_create_for_upload(Store *store, DType dtype, const Shape *shape, Error *error);
// Like store_create, but takes at most half of the room in either memory, or else returns NULL.
Array *store_create_temporary(Store *store, DType dtype, const Shape *shape);
// Makes a CSR matrix on the device. Its tensor is the int32 buffer of lib/sparse/csr.h.
Array *store_create_csr(Store *store, CsrShape shape, Error *error);
// Reverses the axes of an array that has no name yet, as data in Fortran order need.
void array_reverse_axes(Array *array);

// Takes over what is known of an array that has no name yet, as JSON. It never changes afterwards.
void array_set_notes(Array *array, char *notes);
// NULL if nothing is known. The text lasts as long as the caller's reference.
const char *array_notes(const Array *array);

bool array_name_check(const char *name, Error *error);
// Returns a reference.
Array *store_find(Store *store, const char *name, Error *error);
bool store_delete(Store *store, const char *name, ArrayInfo *info, Error *error);
// Lists the named arrays in order of name; free() the result.
ArrayInfo *store_list(Store *store, int64_t *count, Error *error);
ArrayInfo store_describe(Store *store, const Array *array);
bool array_check_dense(const ArrayInfo *info, Error *error);
// Adds a reference.
Array *store_retain(Store *store, Array *array);
// Accepts NULL.
void store_release(Store *store, Array *array);

Tensor store_pin(Store *store, Array *array);
// Pins an array for a job: on the device if that leaves the headroom, else on the host if possible.
Tensor store_pin_for_job(Store *store, Array *array, Headroom headroom);
// Adds a reference and pins the array on the device, or fails.
bool store_hold_on_device(Store *store, Array *array, Error *error);
void store_unpin(Store *store, Array *array);
// The elements of an array that the caller has pinned.
Tensor array_tensor(const Array *array);

// Copy between an array and dense host memory. Writing counts elements in storage order, and is
// for an array that is still pinned from its creation.
bool store_read(Store *store, Array *array, const Box *box, void *to, Error *error);
bool store_write(Store *store, Array *array, Range elements, void *from, Error *error);

// Returns a referenced, up-to-date entry that holds all of `box`, or NULL. `within` is the box's
// place in the entry.
Array *cache_find(Store *store, const Reader *file, const Box *box, Box *within);
// Makes an entry as store_create does. Returns NULL if that would need a named array to move.
Array *cache_create(Store *store, const Reader *file, const Box *box, int64_t headroom,
                    bool only_on_host);
// Makes a filled entry findable. The caller keeps its reference and pin.
void cache_publish(Store *store, Array *entry);
