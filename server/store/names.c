#include "server/store/names.h"

#include "lib/base/system.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY 64

// The hash is FNV-1a, with its better half folded into the other.
static Name **bucket_of(const Names *names, const char *text) {
    uint64_t hash = 0xcbf29ce484222325U;
    for (; *text; text++) {
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
    }
    return &names->buckets[(hash ^ hash >> 32) % (uint64_t)names->capacity];
}

bool names_open(Names *names, Error *error) {
    *names = (Names){allocate(FIRST_CAPACITY, sizeof(Name *), error), FIRST_CAPACITY, 0};
    return names->buckets != NULL;
}

void names_close(Names *names) {
    free(names->buckets);
}

// Entries keep their order. Without memory the table stays as it is, and is only slower.
static void grow(Names *names) {
    Error unused;
    const Names grown = {allocate(2 * names->capacity, sizeof(Name *), &unused),
                         2 * names->capacity, names->count};
    if (!grown.buckets) {
        return;
    }
    for (int64_t i = 0; i < names->capacity; i++) {
        for (Name *name = names->buckets[i], *next = NULL; name; name = next) {
            next = name->next;
            Name **end = bucket_of(&grown, name->text);
            while (*end) {
                end = &(*end)->next;
            }
            *end = name;
            name->next = NULL;
        }
    }
    free(names->buckets);
    *names = grown;
}

void names_add(Names *names, Name *name) {
    if (++names->count > names->capacity) {
        grow(names);
    }
    Name **bucket = bucket_of(names, name->text);
    name->next = *bucket;
    *bucket = name;
}

void names_remove(Names *names, const Name *name) {
    Name **link = bucket_of(names, name->text);
    while (*link != name) {
        link = &(*link)->next;
    }
    *link = name->next;
    names->count--;
}

Name *names_find(const Names *names, const char *text) {
    Name *name = *bucket_of(names, text);
    while (name && strcmp(name->text, text) != 0) {
        name = name->next;
    }
    return name;
}
