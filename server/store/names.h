// A hash table of names. Its entries lie within the things that they name, so adding never fails.
#pragma once

#include "server/store/store.h"

typedef struct Name {
    char text[LONGEST_ARRAY_NAME + 1];
    struct Name *next;
} Name;

typedef struct {
    Name **buckets;
    int64_t capacity, count;
} Names;

bool names_open(Names *names, Error *error);
void names_close(Names *names);
// Several entries may have the same text.
void names_add(Names *names, Name *name);
void names_remove(Names *names, const Name *name);
// Returns the entry with that text that was added last, or NULL.
Name *names_find(const Names *names, const char *text);
