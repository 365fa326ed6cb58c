// The files that an array is read from, and how to tell that one has changed.
#pragma once

#include "lib/base/error.h"

#include <stdint.h>
#include <sys/stat.h>

typedef struct {
    char *path;
    struct stat status;
} Stamp;

typedef struct {
    int count, capacity;
    Stamp *items;
    bool too_fresh; // a file's next change might leave its times as they are
} Stamps;

// Notes a file's present state, once. Call it before reading the file. `stamps` may be NULL.
bool stamps_add(Stamps *stamps, const char *path, Error *error);
// Like stamps_add, but allows a file twice, as a series may.
bool stamps_append(Stamps *stamps, const char *path, Error *error);
// The same, for a file that is known to be complete.
bool stamps_append_settled(Stamps *stamps, const char *path, Error *error);
bool stamps_copy(Stamps *copy, const Stamps *stamps, Error *error);
void stamps_clear(Stamps *stamps);

// This also compares the change times, to catch copies that keep the modification time, as cp -p
// and rsync make.
bool stamps_equal(const Stamps *a, const Stamps *b);
// Mixes in the sizes and the times of modification, which are the same from every machine.
uint64_t stamps_digest(const Stamps *stamps, uint64_t digest);
// Mixes in all that tells on this machine whether the files are the same and unchanged.
uint64_t stamps_local_digest(const Stamps *stamps, uint64_t digest);
// Fails if a file was written to, replaced or removed. A new mode, owner or link does no harm.
bool stamps_verify(const Stamps *stamps, Error *error);
// Whether `path` is one of the files, under any name.
bool stamps_include(const Stamps *stamps, const char *path);
