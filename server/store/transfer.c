#include "server/store/transfer.h"

#include "lib/base/system.h"
#include "server/common/log.h"
#include "server/store/internal.h"

#include <math.h>

void transfer_begin(Transfer *transfer, Store *store, Array *array, bool is_upload,
                    double most_lag) {
    *transfer = (Transfer){store, array, is_upload, most_lag, INFINITY, .spare_time = most_lag};
    pthread_mutex_lock(&store->lock);
    LIST_INSERT_HEAD(&store->transfers, transfer, link);
    store_unlock(store);
}

Array *transfer_resume(Transfer *transfer, Error *error) {
    pthread_mutex_lock(&transfer->store->lock);
    Array *array = transfer->array;
    transfer->spare_time = fmax(transfer->stalls_at - system_seconds(), 0);
    transfer->stalls_at = INFINITY;
    store_unlock(transfer->store);
    if (!array) {
        error_set(error, ERROR_TOO_SLOW, "",
                  "The %s fell over %.0f s behind a pace of %s a second, and its memory was needed "
                  "for other work. %s, or raise --lag-seconds.",
                  transfer->is_upload ? "upload" : "download of a deleted array",
                  transfer->most_lag, format_bytes(SLOWEST_PACE).text,
                  transfer->is_upload ? "No array has changed. Send it again"
                                      : "Download arrays before deleting them");
    }
    return array;
}

void transfer_pause(Transfer *transfer, int64_t bytes) {
    pthread_mutex_lock(&transfer->store->lock);
    transfer->stalls_at =
        system_seconds() +
        fmin(transfer->spare_time + (double)bytes / (double)SLOWEST_PACE, transfer->most_lag);
    store_unlock(transfer->store);
}

static void end_locked(Transfer *transfer) {
    Array *array = transfer->array;
    if (array) {
        transfer->array = NULL;
        LIST_REMOVE(transfer, link);
        array->pins -= transfer->is_upload;
        store_reshelve(transfer->store, array);
        store_drop_reference(transfer->store, array);
    }
}

void transfer_end(Transfer *transfer) {
    if (transfer->store) {
        pthread_mutex_lock(&transfer->store->lock);
        end_locked(transfer);
        store_unlock(transfer->store);
    }
}

// A name is a reference too, so this is false for an array that can still be found.
static bool is_only_held_by_stalled(const Store *store, const Array *array, double now) {
    int stalled = 0;
    const Transfer *transfer = NULL;
    LIST_FOREACH(transfer, &store->transfers, link) {
        stalled += transfer->array == array && transfer->stalls_at < now;
    }
    return stalled == array->references;
}

bool store_take_from_stalled(Store *store, bool only_on_host) {
    pthread_mutex_lock(&store->lock);
    const double now = system_seconds();
    const Array *largest = NULL;
    Transfer *transfer = NULL;
    LIST_FOREACH(transfer, &store->transfers, link) {
        const Array *array = transfer->array;
        if (transfer->stalls_at < now && !(only_on_host && array->tensor.buffer) &&
            (!largest || array->bytes > largest->bytes) &&
            is_only_held_by_stalled(store, array, now)) {
            largest = array;
        }
    }
    const bool found = largest != NULL;
    const int64_t bytes = found ? largest->bytes : 0;
    Transfer *next = NULL;
    for (transfer = LIST_FIRST(&store->transfers); transfer; transfer = next) {
        next = LIST_NEXT(transfer, link);
        if (transfer->array == largest) {
            end_locked(transfer);
        }
    }
    store_unlock(store);
    if (found) {
        log_line("a stalled transfer gives up %s", format_bytes(bytes).text);
    }
    return found;
}
