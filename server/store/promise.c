#include "server/store/promise.h"

#include "lib/base/system.h"
#include "server/store/internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Promise {
    char name[LONGEST_ARRAY_NAME + 1];
    Array *array;
    int references;
    Promise *next;
};

static Promise *promise_new(const char *name, Error *error) {
    Promise *promise = allocate(1, sizeof *promise, error);
    if (promise) {
        snprintf(promise->name, sizeof promise->name, "%s", name);
        promise->references = 1;
    }
    return promise;
}

Promise *promise_make(Store *store, const char *name, Error *error) {
    Promise *promise = promise_new(name, error);
    if (promise) {
        pthread_mutex_lock(&store->lock);
        promise->next = store->promises;
        store->promises = promise;
        store_unlock(store);
    }
    return promise;
}

void promise_keep(Store *store, Promise *promise, Array *array) {
    store_publish(store, array, promise->name);
    pthread_mutex_lock(&store->lock);
    promise->array = array;
    array->references++;
    store_unlock(store);
}

void promise_end(Store *store, Promise *promise) {
    pthread_mutex_lock(&store->lock);
    Promise **link = &store->promises;
    while (*link != promise) {
        link = &(*link)->next;
    }
    *link = promise->next;
    store_unlock(store);
    promise_release(store, promise);
}

Promise *promise_find(Store *store, const char *name, Error *error) {
    pthread_mutex_lock(&store->lock);
    Promise *promise = store->promises;
    while (promise && strcmp(promise->name, name) != 0) {
        promise = promise->next;
    }
    if (promise) {
        promise->references++;
    }
    store_unlock(store);
    if (promise) {
        return promise;
    }
    promise = promise_new(name, error);
    if (promise && !(promise->array = store_find(store, name, error))) {
        free(promise);
        return NULL;
    }
    return promise;
}

const char *promise_name(const Promise *promise) {
    return promise->name;
}

Array *promise_array(const Promise *promise, Error *error) {
    if (!promise->array) {
        error_set(error, ERROR_NO_SUCH_ARRAY, "",
                  "The earlier job that was to make the array \"%s\" failed or was cancelled.",
                  promise->name);
    }
    return promise->array;
}

void promise_release(Store *store, Promise *promise) {
    pthread_mutex_lock(&store->lock);
    const bool last = --promise->references == 0;
    store_unlock(store);
    if (last) {
        store_release(store, promise->array);
        free(promise);
    }
}
