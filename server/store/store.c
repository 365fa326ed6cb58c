// Names, references and pins.

#include "server/store/internal.h"

#include "lib/base/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Store *store_open(Device *device, Budget *host, Error *error) {
    Store *store = allocate(1, sizeof *store, error);
    Channel *channel = store ? channel_open(device, host, CHANNEL_GATHERING, error) : NULL;
    if (!channel || !channel_pin(channel, error)) {
        channel_close(channel);
        free(store);
        return NULL;
    }
    store->device = device;
    store->host = host;
    store->channel = channel;
    pthread_mutex_init(&store->lock, NULL);
    pthread_cond_init(&store->moved, NULL);
    device->evict = store_evict_from_device;
    host->reclaim = store_evict_from_host;
    device->evict_context = host->reclaim_context = store;
    return store;
}

void store_close(Store *store) {
    if (!store) {
        return;
    }
    store->device->evict = store->host->reclaim = NULL;
    pthread_mutex_lock(&store->lock);
    store->dead = store->arrays;
    store_unlock(store);
    channel_close(store->channel);
    pthread_cond_destroy(&store->moved);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

void store_unlock(Store *store) {
    Array *dead = store->dead;
    store->dead = NULL;
    pthread_mutex_unlock(&store->lock);
    while (dead) {
        Array *array = dead;
        dead = array->next;
        store_free_elements(store, &array->tensor, array->bytes);
        if (array->origin) {
            stamps_clear(&array->origin->stamps);
        }
        free(array->origin);
        free(array->notes);
        free(array);
    }
}

void store_drop_reference(Store *store, Array *array) {
    if (--array->references > 0) {
        return;
    }
    Array **link = &store->arrays;
    while (*link != array) {
        link = &(*link)->next;
    }
    *link = array->next;
    array->next = store->dead;
    store->dead = array;
}

void store_unlist(Store *store, Array *array) {
    array->listed = false;
    store_drop_reference(store, array);
}

Array *store_retain(Store *store, Array *array) {
    pthread_mutex_lock(&store->lock);
    array->references++;
    store_unlock(store);
    return array;
}

void store_release(Store *store, Array *array) {
    if (array) {
        pthread_mutex_lock(&store->lock);
        store_drop_reference(store, array);
        store_unlock(store);
    }
}

bool array_name_check(const char *name, Error *error) {
    static const char ALLOWED[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    size_t length = strlen(name);
    return (length > 0 && length <= LONGEST_ARRAY_NAME && strspn(name, ALLOWED) == length &&
            name[0] != '.') ||
           FAIL(error, ERROR_MALFORMED_VALUE,
                "\"%.200s\" cannot name an array: use 1 to %d letters, digits, '_', '-' and '.', "
                "not starting with '.'. A file is written {\"file\": PATH}.",
                name, LONGEST_ARRAY_NAME);
}

static bool is_named(const Array *array) {
    return array->listed && !array->origin;
}

static Array *find_locked(const Store *store, const char *name, Error *error) {
    for (Array *array = store->arrays; array; array = array->next) {
        if (is_named(array) && strcmp(array->name, name) == 0) {
            return array;
        }
    }
    if (error) {
        error_set(error, ERROR_NO_SUCH_ARRAY, "", "There is no array \"%.200s\". %s", name,
                  strchr(name, '.') ? "If that is a file, write {\"file\": PATH}."
                                    : "Upload it first; GET /v1/arrays lists those there are.");
    }
    return NULL;
}

void store_list_as(Store *store, Array *array, const char *name) {
    Array *replaced = find_locked(store, name, NULL);
    if (replaced) {
        store_unlist(store, replaced);
    }
    snprintf(array->name, sizeof array->name, "%s", name);
    array->listed = true;
    array->references++;
}

Array *store_find(Store *store, const char *name, Error *error) {
    pthread_mutex_lock(&store->lock);
    Array *array = find_locked(store, name, error);
    if (array) {
        array->references++;
    }
    store_unlock(store);
    return array;
}

static ArrayInfo describe_locked(const Array *array) {
    ArrayInfo info = {.dtype = array->tensor.dtype,
                      .shape = array->tensor.layout.shape,
                      .bytes = array->bytes,
                      .on_device = array->tensor.buffer != NULL};
    if (array->csr.rows > 0) {
        info.dtype = DTYPE_FLOAT32;
        info.shape = (Shape){2, {array->csr.rows, array->csr.columns}};
        info.is_csr = true;
        info.nnz = array->csr.count;
    }
    memcpy(info.name, array->name, sizeof info.name);
    return info;
}

ArrayInfo store_describe(Store *store, const Array *array) {
    pthread_mutex_lock(&store->lock);
    ArrayInfo info = describe_locked(array);
    store_unlock(store);
    return info;
}

bool array_check_dense(const ArrayInfo *info, Error *error) {
    return !info->is_csr || FAIL(error, ERROR_UNSUPPORTED_TYPE,
                                 "\"%s\" is a CSR matrix, and this takes a dense array. Use "
                                 "densify or csr_parts first.",
                                 info->name);
}

bool store_delete(Store *store, const char *name, ArrayInfo *info, Error *error) {
    pthread_mutex_lock(&store->lock);
    Array *array = find_locked(store, name, error);
    const bool found = array != NULL;
    if (found) {
        *info = describe_locked(array);
        store_unlist(store, array);
    }
    store_unlock(store);
    return found;
}

static StoreTotals totals_locked(const Store *store) {
    StoreTotals totals = {0};
    for (const Array *array = store->arrays; array; array = array->next) {
        if (is_named(array)) {
            totals.arrays++;
            totals.array_bytes += array->bytes;
        } else if (array->listed) {
            totals.cache_entries++;
            totals.cache_bytes += array->bytes;
        }
    }
    return totals;
}

StoreTotals store_totals(Store *store) {
    pthread_mutex_lock(&store->lock);
    StoreTotals totals = totals_locked(store);
    store_unlock(store);
    return totals;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const ArrayInfo *)a)->name, ((const ArrayInfo *)b)->name);
}

ArrayInfo *store_list(Store *store, int64_t *count, Error *error) {
    pthread_mutex_lock(&store->lock);
    ArrayInfo *infos = allocate(totals_locked(store).arrays, sizeof *infos, error);
    *count = 0;
    for (const Array *array = store->arrays; infos && array; array = array->next) {
        if (is_named(array)) {
            infos[(*count)++] = describe_locked(array);
        }
    }
    store_unlock(store);
    if (infos) {
        qsort(infos, (size_t)*count, sizeof *infos, compare_names);
    }
    return infos;
}

Tensor store_pin(Store *store, Array *array) {
    pthread_mutex_lock(&store->lock);
    while (array->is_moving) {
        pthread_cond_wait(&store->moved, &store->lock);
    }
    array->pins++;
    array->last_used = ++store->clock;
    store_unlock(store);
    return array->tensor;
}

void store_unpin(Store *store, Array *array) {
    pthread_mutex_lock(&store->lock);
    array->pins--;
    store_unlock(store);
}

Tensor array_tensor(const Array *array) {
    return array->tensor;
}

void array_set_notes(Array *array, char *notes) {
    array->notes = notes;
}

const char *array_notes(const Array *array) {
    return array->notes;
}

void array_reverse_axes(Array *array) {
    array->tensor.layout = layout_reversed(&array->tensor.layout);
}

bool store_read(Store *store, Array *array, const Box *box, void *to, Error *error) {
    const Tensor whole = store_pin(store, array);
    const Tensor part = tensor_box(&whole, box);
    const Tensor dense = {part.dtype, layout_dense(&part.layout.shape), NULL, to};
    bool ok = channel_copy(store->channel, &dense, &part, error);
    store_unpin(store, array);
    return ok;
}

bool store_write(Store *store, Array *array, Range elements, void *from, Error *error) {
    const Tensor dense = {array->tensor.dtype, layout_dense(&(Shape){1, {elements.count}}), NULL,
                          from};
    Tensor part = array->tensor;
    part.layout = dense.layout;
    part.layout.offset = elements.start;
    return channel_copy(store->channel, &part, &dense, error);
}
