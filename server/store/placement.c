// Where arrays live, and what is dropped or moved when memory is short.

#include "server/store/internal.h"

#include "lib/base/system.h"

#include <stdlib.h>

// Another thread may take the room between a check and the allocation. The check is then made anew.
#define MOST_TRIES 4
// Only so many small arrays are looked at. That misses less room than one of them can take.
#define MOST_SMALL_SEEN 256

static bool allocate_elements(Store *store, Tensor *tensor, int64_t bytes, bool on_device,
                              Error *error) {
    tensor->buffer = on_device ? buffer_new_at_once(store->device, bytes, error) : NULL;
    tensor->host = on_device ? NULL : budget_allocate(store->host, bytes, error);
    if (tensor->buffer) {
        buffer_settle(tensor->buffer);
    }
    return tensor->buffer || tensor->host;
}

void store_free_elements(Store *store, const Tensor *tensor, int64_t bytes) {
    buffer_free(tensor->buffer);
    budget_free(store->host, tensor->host, bytes);
}

Array *store_allocate(Store *store, DType dtype, const Shape *shape, bool on_device, Error *error) {
    Array *array = allocate(1, sizeof *array, error);
    if (!array) {
        return NULL;
    }
    *array = (Array){.tensor = tensor_dense(NULL, dtype, *shape),
                     .bytes = shape_count(shape) * dtype_size(dtype),
                     .references = 1,
                     .pins = 1};
    if (!allocate_elements(store, &array->tensor, array->bytes, on_device, error)) {
        free(array);
        return NULL;
    }
    pthread_mutex_lock(&store->lock);
    store_reshelve(store, array);
    store_unlock(store);
    return array;
}

static bool is_idle(const Array *array, bool on_device) {
    return array->pins == 0 && !array->is_moving && (array->tensor.buffer != NULL) == on_device;
}

// The array is a cache entry.
static bool is_droppable(const Array *array, bool on_device) {
    return is_idle(array, on_device) && array->references == 1;
}

static int64_t free_bytes(const Store *store, bool on_device) {
    const Budget *budget = on_device ? &store->device->budget : store->host;
    return budget->limit - budget->used + (on_device ? store->device->pooled_bytes : 0);
}

static int64_t room_locked(const Store *store, bool on_device) {
    int64_t room = free_bytes(store, on_device);
    const Array *array = NULL;
    TAILQ_FOREACH(array, &store->shelves[SHELF_CACHE].arrays, link) {
        room += is_droppable(array, on_device) ? array->bytes : 0;
    }
    return room;
}

static bool host_takes_all(const Store *store, int64_t host_room) {
    return store->shelves[SHELF_LARGE].bytes + store->shelves[SHELF_SMALL].bytes <= host_room;
}

// Returns the first array from `array` on that fits. It looks at no more than `*looks` arrays.
static Array *first_fitting(Array *array, int64_t host_room, int *looks) {
    for (; array && *looks > 0; array = TAILQ_NEXT(array, link)) {
        --*looks;
        if (array->bytes <= host_room) {
            return array;
        }
    }
    return NULL;
}

// The least recently used array that can leave the device. If the host cannot take all arrays, the
// large ones go first, so that a crowd of small ones does not use up their room.
static Array *next_to_move(const Store *store, int64_t host_room) {
    Array *large = first_fitting(TAILQ_FIRST(&store->shelves[SHELF_LARGE].arrays), host_room,
                                 &(int){MOST_LARGE_ARRAYS});
    Array *small = first_fitting(TAILQ_FIRST(&store->shelves[SHELF_SMALL].arrays), host_room,
                                 &(int){MOST_SMALL_SEEN});
    return large && (!small || large->last_used < small->last_used ||
                     !host_takes_all(store, host_room))
               ? large
               : small;
}

// The bytes of a shelf that next_to_move would pick, as far as so many looks can tell.
static int64_t movable_from(const Shelf *shelf, int64_t host_room, int looks) {
    if (shelf->bytes <= host_room) {
        return shelf->bytes;
    }
    int64_t bytes = 0;
    for (Array *array = TAILQ_FIRST(&shelf->arrays);
         (array = first_fitting(array, host_room - bytes, &looks));
         array = TAILQ_NEXT(array, link)) {
        bytes += array->bytes;
    }
    return bytes;
}

static int64_t movable_bytes(const Store *store) {
    const Shelf *small = &store->shelves[SHELF_SMALL];
    int64_t host_room = room_locked(store, false);
    const int64_t large = movable_from(&store->shelves[SHELF_LARGE], host_room, MOST_LARGE_ARRAYS);
    host_room -= large;
    // However many small arrays there are, they fill the host to within the size of one.
    const int64_t sure =
        min64(small->bytes, host_room - store->device->budget.limit / MOST_LARGE_ARRAYS);
    return large + max64(sure, movable_from(small, host_room, MOST_SMALL_SEEN));
}

int64_t store_host_room(Store *store) {
    pthread_mutex_lock(&store->lock);
    int64_t room = room_locked(store, false);
    store_unlock(store);
    return room;
}

int64_t store_device_room(Store *store, Effort effort) {
    pthread_mutex_lock(&store->lock);
    int64_t room = effort == ROOM_FREE ? free_bytes(store, true) : room_locked(store, true);
    if (effort == ROOM_BY_MOVING_ARRAYS) {
        room += store->leaving_bytes + movable_bytes(store);
    }
    store_unlock(store);
    return room;
}

bool store_has_room(Store *store, int64_t bytes) {
    while (bytes > store_device_room(store, ROOM_FREE) &&
           bytes > store_device_room(store, ROOM_BY_MOVING_ARRAYS)) {
        if (bytes > store->device->budget.limit || !store_take_from_stalled(store, false)) {
            return false;
        }
    }
    return true;
}

bool store_fits_device(Store *store, int64_t bytes, int64_t headroom, Effort effort) {
    const int64_t wanted = bytes + KIB + headroom; // buffers are rounded up a little
    return bytes + KIB <= store->device->info.largest_buffer &&
           (wanted <= store_device_room(store, ROOM_BY_DROPPING_CACHE) ||
            wanted <= store_device_room(store, effort));
}

// Moves an idle array to the other memory. The caller has a reference and the lock, which is given
// up meanwhile.
static bool move_locked(Store *store, Array *array) {
    const Tensor old = array->tensor;
    const int64_t leaving = old.buffer ? array->bytes : 0;
    array->is_moving = true;
    store->leaving_bytes += leaving;
    store_reshelve(store, array);
    store_unlock(store);

    const Shape flat = {1, {array->bytes / dtype_size(old.dtype)}};
    Tensor from = old;
    Tensor to = tensor_dense(NULL, old.dtype, flat);
    from.layout = to.layout;
    Error unused;
    const bool ok = allocate_elements(store, &to, array->bytes, !old.buffer, &unused) &&
                    channel_copy(store->channel, &to, &from, &unused);
    store_free_elements(store, ok ? &old : &to, array->bytes);

    pthread_mutex_lock(&store->lock);
    if (ok) {
        array->tensor.buffer = to.buffer;
        array->tensor.host = to.host;
    }
    array->is_moving = false;
    store->leaving_bytes -= leaving;
    store_reshelve(store, array);
    pthread_cond_broadcast(&store->moved);
    return ok;
}

static bool drop_oldest_entry(Store *store, bool on_device) {
    pthread_mutex_lock(&store->lock);
    Array *oldest = NULL;
    Array *array = NULL;
    TAILQ_FOREACH(array, &store->shelves[SHELF_CACHE].arrays, link) {
        if (is_droppable(array, on_device) && (!oldest || array->last_used < oldest->last_used)) {
            oldest = array;
        }
    }
    const bool found = oldest != NULL;
    if (found) {
        store_unlist(store, oldest);
    }
    store_unlock(store);
    return found;
}

bool store_evict_from_host(void *context) {
    return drop_oldest_entry(context, false) || store_take_from_stalled(context, true);
}

// If other threads are moving the last arrays, this waits for one. Such a move needs only host
// memory and the store's channel, so it never waits for this thread.
static bool move_one_to_host(Store *store) {
    pthread_mutex_lock(&store->lock);
    bool ok = false;
    Array *array = NULL;
    for (int tries = 0;
         !ok && tries < MOST_TRIES && (array = next_to_move(store, room_locked(store, false)));
         tries++) {
        array->references++;
        ok = move_locked(store, array);
        store_drop_reference(store, array);
    }
    if (!ok && store->leaving_bytes > 0 && !store->dead) {
        pthread_cond_wait(&store->moved, &store->lock);
        ok = true;
    }
    ok = ok || store->dead;
    store_unlock(store);
    return ok;
}

bool store_evict_from_device(void *context) {
    return drop_oldest_entry(context, true) || move_one_to_host(context) ||
           store_take_from_stalled(context, false);
}

// Moves an array that the caller has pinned to the other memory, unless the array has another pin.
static Tensor move_pinned(Store *store, Array *array, bool on_device) {
    pthread_mutex_lock(&store->lock);
    array->pins--;
    if (is_idle(array, on_device)) {
        move_locked(store, array);
    }
    array->pins++;
    store_reshelve(store, array);
    store_unlock(store);
    return array->tensor;
}

Tensor store_pin_for_job(Store *store, Array *array, Headroom headroom) {
    const bool on_device = store_pin(store, array).buffer != NULL;
    const bool move =
        on_device ? !store_fits_device(store, 0, headroom.needed, ROOM_BY_MOVING_ARRAYS)
                  : store_fits_device(store, array->bytes, headroom.wanted, ROOM_BY_DROPPING_CACHE);
    return move ? move_pinned(store, array, on_device) : array->tensor;
}

static bool can_ever_fit_device(const Store *store, int64_t bytes) {
    return bytes <= min64(store->device->budget.limit, store->device->info.largest_buffer);
}

static bool make_room_for_matrix(Store *store, int64_t bytes) {
    return bytes + KIB <= store->device->info.largest_buffer && store_has_room(store, bytes + KIB);
}

static bool refuse_matrix(Store *store, int64_t bytes, Error *error) {
    const int64_t room =
        min64(store_device_room(store, ROOM_BY_MOVING_ARRAYS), store->device->info.largest_buffer);
    error_set(
        error, ERROR_OUT_OF_MEMORY, "",
        "A CSR matrix must be whole on the device. This one takes %s, and there is room for %s. "
        "Delete arrays, or raise --device-memory.",
        format_bytes(bytes).text, format_bytes(room).text);
    error->is_lasting = !can_ever_fit_device(store, bytes);
    return false;
}

bool store_hold_on_device(Store *store, Array *array, Error *error) {
    bool is_there = store_pin(store, array).buffer != NULL;
    for (int tries = 0;
         !is_there && tries < MOST_TRIES && make_room_for_matrix(store, array->bytes); tries++) {
        is_there = move_pinned(store, array, false).buffer != NULL;
    }
    if (!is_there) {
        store_unpin(store, array);
        return refuse_matrix(store, array->bytes, error);
    }
    store_retain(store, array);
    return true;
}

Array *store_create_csr(Store *store, CsrShape shape, Error *error) {
    const int64_t bytes = csr_elements(shape) * dtype_size(DTYPE_INT32);
    Array *array =
        make_room_for_matrix(store, bytes) || refuse_matrix(store, bytes, error)
            ? store_allocate(store, DTYPE_INT32, &(Shape){1, {csr_elements(shape)}}, true, error)
            : NULL;
    if (array) {
        array->csr = shape;
    }
    return array;
}

// Returns false if neither memory has room.
static bool choose_memory(Store *store, int64_t bytes, Headroom headroom, bool *on_device) {
    *on_device = store_fits_device(store, bytes, headroom.wanted, ROOM_BY_MOVING_ARRAYS);
    if (*on_device || bytes <= store_host_room(store)) {
        return true;
    }
    *on_device = store_fits_device(store, bytes, headroom.needed, ROOM_BY_MOVING_ARRAYS);
    return *on_device;
}

Array *store_create(Store *store, DType dtype, const Shape *shape, Headroom headroom,
                    Error *error) {
    const int64_t bytes = shape_count(shape) * dtype_size(dtype);
    const bool is_hopeless = bytes > store->host->limit && !can_ever_fit_device(store, bytes);
    int tries = 0;
    do {
        bool on_device = false;
        while (choose_memory(store, bytes, headroom, &on_device)) {
            Array *array = store_allocate(store, dtype, shape, on_device, error);
            if (array || error->code != ERROR_OUT_OF_MEMORY || ++tries == MOST_TRIES) {
                return array;
            }
        }
    } while (!is_hopeless && store_take_from_stalled(store, false));
    int64_t device_room = store_device_room(store, ROOM_BY_MOVING_ARRAYS) - headroom.needed;
    error_set(error, ERROR_OUT_OF_MEMORY, "",
              "A %s array of shape %s takes %s, and there is room for %s on the device and %s in "
              "host memory. Use a file instead, delete arrays, or raise --device-memory or "
              "--host-memory.",
              dtype_name(dtype), shape_text(shape).text, format_bytes(bytes).text,
              format_bytes(clamp64(device_room, 0, store->device->info.largest_buffer)).text,
              format_bytes(store_host_room(store)).text);
    error->is_lasting = is_hopeless;
    return NULL;
}

Array *store_create_temporary(Store *store, DType dtype, const Shape *shape) {
    const int64_t bytes = shape_count(shape) * dtype_size(dtype);
    const int64_t headroom = max64(bytes, store->device->budget.limit / 4);
    const bool on_device = store_fits_device(store, bytes, headroom, ROOM_BY_DROPPING_CACHE);
    Error unused;
    return on_device || 2 * bytes <= store_host_room(store)
               ? store_allocate(store, dtype, shape, on_device, &unused)
               : NULL;
}

int64_t store_ample_headroom(const Store *store) {
    return min64(store->device->budget.limit / 8, 64 * MIB);
}

void store_count_running_jobs(Store *store, int change) {
    store->running_jobs += change;
}

Array *store_create_for_upload(Store *store, DType dtype, const Shape *shape, Error *error) {
    const int64_t limit = store->device->budget.limit;
    return store_create(store, dtype, shape, (Headroom){store->running_jobs ? limit : 0, 0}, error);
}
