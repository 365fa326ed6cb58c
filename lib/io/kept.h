// What a thread keeps from each read of a file for its next, when it reads frame after frame.
#pragma once

#include "lib/io/file_array.h"

struct Kept {
    void *room;
    int64_t room_bytes;
    FileArray *source; // the last that it read of a virtual dataset
    Kept *of_source;
    // Each read then goes on from the last within a grain, and kept_conclude must follow them.
    bool reads_bands;
    const RawArray *spill; // of a grain's bytes, for BANDS_BY_SPILLING; not its own to free
    bool (*conclude)(Kept *kept, Error *error); // NULL unless the room holds a grain that is begun
};

// For a part of a parallel loop. The first runs in the file's own thread, and has what that keeps;
// the others have `own`, to be cleared afterwards.
Kept *kept_for_part(const FileArray *file, int64_t first, Kept *own);
// Uninitialised memory to decode in, until the next call. Only what is written to is resident.
void *kept_room(Kept *kept, int64_t bytes, Error *error);
// A virtual dataset's source, open until the next call.
const FileArray *kept_source(Kept *kept, const DataRoots *roots, const char *path,
                             const char *dataset, Error *error);
// Checks the rest of the grain that is begun. Until then, its bands cannot be trusted.
bool kept_conclude(Kept *kept, Error *error);
void kept_clear(Kept *kept);
