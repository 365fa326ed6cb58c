#include "server/store/promise.h"

#include "lib/base/system.h"
#include "server/store/internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Promise {
    char name[LONGEST_ARRAY_NAME + 1];
    ShortText maker;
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

Promise *promise_make(Store *store, const char *name, const char *job, Error *error) {
    Promise *promise = promise_new(name, error);
    if (promise) {
        promise->maker = short_text("%s", job);
        pthread_mutex_lock(&store->lock);
        promise->next = store->promises;
        store->promises = promise;
        store_unlock(store);
    }
    return promise;
}

void promise_keep(Store *store, Promise *promise, Array *array) {
    pthread_mutex_lock(&store->lock);
    store_list_as(store, array, promise->name);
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

static Promise *newest_locked(const Store *store, const char *name) {
    Promise *promise = store->promises;
    while (promise && strcmp(promise->name, name) != 0) {
        promise = promise->next;
    }
    return promise;
}

bool publish_unless_promised(Store *store, Array *array, const char *name, Error *error) {
    pthread_mutex_lock(&store->lock);
    const bool is_free = !newest_locked(store, name);
    if (is_free) {
        store_list_as(store, array, name);
    }
    store_unlock(store);
    return is_free || FAIL(error, ERROR_WOULD_OVERWRITE,
                           "An unfinished job is to write \"%s\", and would replace this upload. "
                           "Wait for that job, cancel it, or choose another name.",
                           name);
}

Promise *promise_find(Store *store, const char *name, Error *error) {
    pthread_mutex_lock(&store->lock);
    Promise *promise = newest_locked(store, name);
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

const char *promise_maker(const Promise *promise) {
    return promise->maker.text;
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
