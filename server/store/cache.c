// Parts of files that were read before. An entry serves any box that lies within the entry's box,
// for as long as all its files are unchanged.

#include "server/store/internal.h"

#include "lib/base/system.h"

#include <stdlib.h>
#include <string.h>

#define MOST_ENTRIES 512 // lookups walk the list

static Array *first_entry(const Store *store) {
    return TAILQ_FIRST(&store->shelves[SHELF_CACHE].arrays);
}

static bool is_from(const Array *array, const Stamps *stamps, const char *dataset, uint64_t view) {
    return stamps->count > 0 && array->origin->view == view &&
           strcmp(array->origin->stamps.items[0].path, stamps->items[0].path) == 0 &&
           strcmp(array->origin->dataset, dataset) == 0;
}

Array *cache_find(Store *store, const Reader *file, const Box *box, Box *within) {
    pthread_mutex_lock(&store->lock);
    Array *found = NULL;
    for (Array *array = first_entry(store), *next = NULL; array; array = next) {
        next = TAILQ_NEXT(array, link);
        if (!is_from(array, reader_files(file), reader_info(file)->dataset,
                     reader_info(file)->view)) {
            continue;
        }
        if (!stamps_equal(&array->origin->stamps, reader_files(file))) {
            store_unlist(store, array);
        } else if (!found && box_locate(&array->origin->box, box, within)) {
            found = array;
            found->references++;
        }
    }
    store_unlock(store);
    return found;
}

Array *cache_create(Store *store, const Reader *file, const Box *box, int64_t headroom,
                    bool only_on_host) {
    const ReaderInfo *info = reader_info(file);
    const Stamps *files = reader_files(file);
    const Shape shape = box_shape(box);
    const int64_t bytes = shape_count(&shape) * dtype_size(info->dtype);
    const bool on_device =
        !only_on_host && store_fits_device(store, bytes, headroom, ROOM_BY_DROPPING_CACHE);
    // The job may still need the host memory, to move named arrays off the device.
    const bool on_host = bytes <= store_host_room(store) &&
                         store_fits_device(store, 0, headroom, ROOM_BY_DROPPING_CACHE);
    if (files->too_fresh || files->count == 0 || bytes == 0 || !(on_device || on_host)) {
        return NULL;
    }
    Error unused;
    Origin *origin = allocate(1, sizeof *origin, &unused);
    if (!origin || !stamps_copy(&origin->stamps, files, &unused)) {
        free(origin);
        return NULL;
    }
    memcpy(origin->dataset, info->dataset, sizeof origin->dataset);
    origin->view = info->view;
    origin->box = *box;
    Array *entry = store_allocate(store, info->dtype, &shape, on_device, &unused);
    if (!entry) {
        stamps_clear(&origin->stamps);
        free(origin);
        return NULL;
    }
    pthread_mutex_lock(&store->lock);
    entry->origin = origin;
    store_unlock(store);
    return entry;
}

void cache_publish(Store *store, Array *entry) {
    const Origin *origin = entry->origin;
    pthread_mutex_lock(&store->lock);
    Array *oldest = NULL;
    int count = 0;
    for (Array *array = first_entry(store), *next = NULL; array; array = next) {
        next = TAILQ_NEXT(array, link);
        Box within;
        if (is_from(array, &origin->stamps, origin->dataset, origin->view) &&
            box_locate(&origin->box, &array->origin->box, &within)) {
            store_unlist(store, array);
        } else {
            count++;
            oldest = oldest && oldest->last_used < array->last_used ? oldest : array;
        }
    }
    if (count >= MOST_ENTRIES) {
        store_unlist(store, oldest);
    }
    entry->listed = true;
    entry->references++;
    store_reshelve(store, entry);
    store_unlock(store);
}
