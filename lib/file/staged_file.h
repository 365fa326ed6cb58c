// A file, a folder of slices or a store that appears complete or not at all. It is written under a
// hidden name, and gets its own name when it is committed.
//
// A file that replaces another takes over that file's permissions. A folder that exists stays the
// same folder, and only its slices are replaced. Missing folders are made at the commit, so a
// failure leaves none behind.
#pragma once

#include "lib/file/paths.h"

#include <pthread.h>

typedef struct {
    Path path; // Its folder is resolved.
    bool is_folder;
    bool is_tree; // A store (tree.h) is a folder too, but is replaced whole, as a file is.
    bool overwrite;
    // Whether the commit waits for the disk. It always waits before it replaces something.
    bool durable;
} Destination;

typedef struct {
    Destination destination;
    Path temporary; // empty unless the file is open
    int descriptor;
    // A thread starts the disk's work while the file is written, so that the commit waits little.
    bool writes_behind, is_closing;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t closing;
} StagedFile;

// Says whether the destination could be written now, so that a job can fail before it works.
bool destination_check(const Destination *destination, Error *error);

// Close the file whether or not this succeeds, and do not move the struct meanwhile.
bool staged_open(StagedFile *file, const Destination *destination, Error *error);
// Call this for each file of a folder or a store, before closing it. Leaves the cause of a failure
// in errno.
bool staged_end_slice(const StagedFile *folder, int descriptor);
bool staged_commit(StagedFile *file, Error *error);
// Tells a complete file or folder from any other. It is the same for the destination after the
// commit. It is empty if there is no such file.
ShortText staged_identity(const StagedFile *file);
ShortText destination_identity(const Destination *destination);
// Removes the file unless it was committed. Does nothing to a zeroed StagedFile.
void staged_close(StagedFile *file);
