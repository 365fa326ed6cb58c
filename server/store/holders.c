// Telling a client what holds the memory that it lacks.

#include "server/store/internal.h"

#include <inttypes.h>
#include <string.h>

#define MOST_NAMED 3
#define LONGEST_SHOWN_NAME 40

typedef struct {
    const Array *largest[MOST_NAMED]; // of the named arrays, in descending order
    int64_t named_count;
    int64_t named, uploads, deleted, cache, jobs, own; // bytes
} Holders;

typedef struct {
    char text[800];
} Sentences;

static void rank(Holders *holders, const Array *array) {
    for (int i = 0; array && i < MOST_NAMED; i++) {
        const Array *held = holders->largest[i];
        if (!held || array->bytes > held->bytes) {
            holders->largest[i] = array;
            array = held;
        }
    }
}

static void count_array(Holders *holders, const Array *array) {
    if (array_is_named(array)) {
        holders->named_count++;
        holders->named += array->bytes;
        rank(holders, array);
    } else if (array->listed) {
        holders->cache += array->bytes;
    } else if (array->name.text[0]) {
        holders->deleted += array->bytes;
    }
}

static Holders holders_of(const Store *store, bool on_device) {
    Holders holders = {.own = on_device ? store->own_device_bytes : store->own_host_bytes};
    for (const Shelf *shelf = store->shelves; shelf < store->shelves + SHELF_COUNT; shelf++) {
        const Array *array = NULL;
        TAILQ_FOREACH(array, &shelf->arrays, link) {
            if ((array->tensor.buffer != NULL) == on_device) {
                count_array(&holders, array);
            }
        }
    }
    const Transfer *transfer = NULL;
    LIST_FOREACH(transfer, &store->transfers, link) {
        const Array *array = transfer->array;
        if (!array->name.text[0] && (array->tensor.buffer != NULL) == on_device) {
            holders.uploads += array->bytes;
        }
    }
    const int64_t used =
        on_device ? store->device->budget.used - store->device->pooled_bytes : store->host->used;
    const int64_t rest =
        used - holders.named - holders.uploads - holders.deleted - holders.cache - holders.own;
    *(store->running_jobs > 0 ? &holders.jobs : &holders.own) += max64(rest, 0);
    return holders;
}

static void describe_named(const Holders *holders, Sentences *to) {
    text_append(to->text, sizeof to->text, " named arrays %s (", format_bytes(holders->named).text);
    for (int i = 0; i < MOST_NAMED && holders->largest[i]; i++) {
        const char *name = holders->largest[i]->name.text;
        text_append(to->text, sizeof to->text, "%s\"%.*s%s\" %s", i ? ", " : "", LONGEST_SHOWN_NAME,
                    name, strlen(name) > LONGEST_SHOWN_NAME ? "..." : "",
                    format_bytes(holders->largest[i]->bytes).text);
    }
    if (holders->named_count > MOST_NAMED) {
        text_append(to->text, sizeof to->text, " and %" PRId64 " more",
                    holders->named_count - MOST_NAMED);
    }
    text_append(to->text, sizeof to->text, "),");
}

static void describe_memory(const Store *store, bool on_device, Sentences *to) {
    const Holders holders = holders_of(store, on_device);
    text_append(to->text, sizeof to->text, " The %s's %s hold:", on_device ? "device" : "host",
                format_bytes(on_device ? store->device->budget.limit : store->host->limit).text);
    if (holders.named_count > 0) {
        describe_named(&holders, to);
    }
    const struct {
        const char *what;
        int64_t bytes;
    } others[] = {{"uploads in progress", holders.uploads},
                  {"deleted arrays that jobs or downloads still need", holders.deleted},
                  {"the file cache", holders.cache},
                  {"running jobs", holders.jobs}};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (others[i].bytes > 0) {
            text_append(to->text, sizeof to->text, " %s %s,", others[i].what,
                        format_bytes(others[i].bytes).text);
        }
    }
    text_append(to->text, sizeof to->text, " tomod's own buffers %s.",
                format_bytes(holders.own).text);
}

// Both memories are described, since a full host also keeps arrays from leaving the device.
bool store_name_holders(Store *store, Error *error) {
    if (error->code == ERROR_OUT_OF_MEMORY) {
        Sentences holders = {""};
        pthread_mutex_lock(&store->lock);
        describe_memory(store, true, &holders);
        describe_memory(store, false, &holders);
        store_unlock(store);
        text_append(error->message, sizeof error->message, "%s", holders.text);
    }
    return false;
}
