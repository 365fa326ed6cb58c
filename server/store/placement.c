// Where arrays live, and what is dropped or moved when memory is short.

#include "server/store/internal.h"

#include "lib/base/system.h"

#include <stdlib.h>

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
    array->last_used = ++store->clock;
    array->next = store->arrays;
    store->arrays = array;
    store_unlock(store);
    return array;
}

static bool is_idle(const Array *array, bool on_device) {
    return array->pins == 0 && !array->is_moving && (array->tensor.buffer != NULL) == on_device;
}

static bool is_droppable(const Array *array, bool on_device) {
    return is_idle(array, on_device) && array->origin && array->listed && array->references == 1;
}

static int64_t free_bytes(const Store *store, bool on_device) {
    const Budget *budget = on_device ? &store->device->budget : store->host;
    return budget->limit - budget->used + (on_device ? store->device->pooled_bytes : 0);
}

static int64_t room_locked(const Store *store, bool on_device) {
    int64_t room = free_bytes(store, on_device);
    for (const Array *array = store->arrays; array; array = array->next) {
        room += is_droppable(array, on_device) ? array->bytes : 0;
    }
    return room;
}

static bool is_movable(const Array *array, int64_t host_room) {
    return is_idle(array, true) && !array->origin && array->bytes <= host_room;
}

// The least recently used array that can leave the device, of those used since `after`.
static Array *next_to_move(const Store *store, int64_t host_room, uint64_t after) {
    Array *oldest = NULL;
    for (Array *array = store->arrays; array; array = array->next) {
        if (is_movable(array, host_room) && array->last_used > after &&
            (!oldest || array->last_used < oldest->last_used)) {
            oldest = array;
        }
    }
    return oldest;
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
        int64_t host_room = room_locked(store, false);
        for (const Array *array = next_to_move(store, host_room, 0); array;
             array = next_to_move(store, host_room, array->last_used)) {
            room += array->bytes;
            host_room -= array->bytes;
        }
    }
    store_unlock(store);
    return room;
}

bool store_has_room(Store *store, int64_t bytes) {
    return bytes <= store_device_room(store, ROOM_FREE) ||
           bytes <= store_device_room(store, ROOM_BY_MOVING_ARRAYS);
}

bool store_fits_device(Store *store, int64_t bytes, int64_t headroom, Effort effort) {
    const int64_t wanted = bytes + KIB + headroom; // buffers are rounded up a little
    return bytes + KIB <= store->device->info.largest_buffer &&
           (wanted <= store_device_room(store, ROOM_BY_DROPPING_CACHE) ||
            wanted <= store_device_room(store, effort));
}

// Moves an idle array to the other memory. Called with the lock, which it releases.
static bool move_and_unlock(Store *store, Array *array) {
    array->is_moving = true;
    array->references++;
    const Tensor old = array->tensor;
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
    pthread_cond_broadcast(&store->moved);
    store_drop_reference(store, array);
    store_unlock(store);
    return ok;
}

static bool drop_oldest_entry(Store *store, bool on_device) {
    pthread_mutex_lock(&store->lock);
    Array *oldest = NULL;
    for (Array *array = store->arrays; array; array = array->next) {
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
    return drop_oldest_entry(context, false);
}

bool store_evict_from_device(void *context) {
    Store *store = context;
    if (drop_oldest_entry(store, true)) {
        return true;
    }
    pthread_mutex_lock(&store->lock);
    Array *oldest = next_to_move(store, room_locked(store, false), 0);
    if (!oldest) {
        store_unlock(store);
        return false;
    }
    return move_and_unlock(store, oldest);
}

// Moves an array that the caller has pinned to the other memory, unless the array has another pin.
static Tensor move_pinned(Store *store, Array *array, bool on_device) {
    pthread_mutex_lock(&store->lock);
    array->pins--;
    if (is_idle(array, on_device)) {
        move_and_unlock(store, array);
    } else {
        store_unlock(store);
    }
    return store_pin(store, array);
}

Tensor store_pin_for_job(Store *store, Array *array, Headroom headroom) {
    const bool on_device = store_pin(store, array).buffer != NULL;
    const bool move =
        on_device ? !store_fits_device(store, 0, headroom.needed, ROOM_BY_MOVING_ARRAYS)
                  : store_fits_device(store, array->bytes, headroom.wanted, ROOM_BY_DROPPING_CACHE);
    return move ? move_pinned(store, array, on_device) : array->tensor;
}

static bool refuse_matrix(Store *store, int64_t bytes, Error *error) {
    const int64_t room =
        min64(store_device_room(store, ROOM_BY_MOVING_ARRAYS), store->device->info.largest_buffer);
    error_set(
        error, ERROR_OUT_OF_MEMORY, "",
        "A CSR matrix must be whole on the device. This one takes %s, and there is room for %s. "
        "Delete arrays, or raise --device-memory.",
        format_bytes(bytes).text, format_bytes(room).text);
    error->is_lasting =
        bytes > min64(store->device->budget.limit, store->device->info.largest_buffer);
    return false;
}

bool store_hold_on_device(Store *store, Array *array, Error *error) {
    if (!store_pin(store, array).buffer &&
        !(store_fits_device(store, array->bytes, 0, ROOM_BY_MOVING_ARRAYS) &&
          move_pinned(store, array, false).buffer)) {
        store_unpin(store, array);
        return refuse_matrix(store, array->bytes, error);
    }
    store_retain(store, array);
    return true;
}

Array *store_create_csr(Store *store, CsrShape shape, Error *error) {
    const int64_t bytes = csr_elements(shape) * dtype_size(DTYPE_INT32);
    Array *array =
        store_fits_device(store, bytes, 0, ROOM_BY_MOVING_ARRAYS) ||
                refuse_matrix(store, bytes, error)
            ? store_allocate(store, DTYPE_INT32, &(Shape){1, {csr_elements(shape)}}, true, error)
            : NULL;
    if (array) {
        array->csr = shape;
    }
    return array;
}

Array *store_create(Store *store, DType dtype, const Shape *shape, Headroom headroom,
                    Error *error) {
    const int64_t bytes = shape_count(shape) * dtype_size(dtype);
    if (store_fits_device(store, bytes, headroom.wanted, ROOM_BY_MOVING_ARRAYS)) {
        return store_allocate(store, dtype, shape, true, error);
    }
    if (bytes <= store_host_room(store)) {
        return store_allocate(store, dtype, shape, false, error);
    }
    if (store_fits_device(store, bytes, headroom.needed, ROOM_BY_MOVING_ARRAYS)) {
        return store_allocate(store, dtype, shape, true, error);
    }
    int64_t device_room = store_device_room(store, ROOM_BY_MOVING_ARRAYS) - headroom.needed;
    error_set(error, ERROR_OUT_OF_MEMORY, "",
              "A %s array of shape %s takes %s, and there is room for %s on the device and %s in "
              "host memory. Use a file instead, delete arrays, or raise --device-memory or "
              "--host-memory.",
              dtype_name(dtype), shape_text(shape).text, format_bytes(bytes).text,
              format_bytes(clamp64(device_room, 0, store->device->info.largest_buffer)).text,
              format_bytes(store_host_room(store)).text);
    error->is_lasting =
        bytes > store->host->limit &&
        bytes > min64(store->device->budget.limit, store->device->info.largest_buffer);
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
