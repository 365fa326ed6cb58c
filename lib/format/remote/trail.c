#include "lib/format/remote/trail.h"

#include "lib/file/paths.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *paths; // a tree of strings

static int compare(const void *a, const void *b) {
    return strcmp(a, b);
}

static void note(const char *real) {
    char *copy = strdup(real);
    pthread_mutex_lock(&lock);
    char *const *node = copy ? tsearch(copy, &paths, compare) : NULL;
    if (!node || *node != copy) {
        free(copy);
    }
    pthread_mutex_unlock(&lock);
}

void trail_begin(void) {
    paths_observe(note);
}

static void write_path(const void *node, VISIT visit, void *reply) {
    if (visit == postorder || visit == leaf) {
        message_flag(reply, true);
        message_string(reply, *(char *const *)node, 0);
    }
}

void trail_write(Message *reply) {
    pthread_mutex_lock(&lock);
    twalk_r(paths, write_path, reply);
    pthread_mutex_unlock(&lock);
    message_flag(reply, false);
}
