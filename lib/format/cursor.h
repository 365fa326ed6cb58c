// What a thread keeps from one read of a file for the next, when it reads frame after frame.
#pragma once

#include "lib/format/format.h"

// Starts zeroed.
struct Cursor {
    void *room;
    int64_t room_bytes;
    Reader *source; // This is the source of a virtual dataset that was read last.
    Cursor *of_source;
    // Each read then goes on from the last one within a chunk, and cursor_conclude must follow
    // them.
    bool reads_bands;
    const RawArray *spill; // This takes a chunk's bytes for BANDS_BY_SPILLING. The caller owns it.
    bool (*conclude)(Cursor *cursor, Error *error); // This is set while a chunk is begun.
};

// The cursor for a part of a parallel loop. The first part runs in the caller's thread, and takes
// the caller's cursor if there is one. The others take `own`, which must be cleared afterwards.
Cursor *cursor_for_part(Cursor *callers, int64_t first, Cursor *own);
// Uninitialised memory to decode in, until the next call. Only what is written to is resident.
void *cursor_room(Cursor *cursor, int64_t bytes, Error *error);
// A source of the virtual dataset, which stays open until the next call.
const Reader *cursor_source(Cursor *cursor, const Reader *virtual, const char *path,
                            const char *dataset, Error *error);
// Checks the rest of the chunk that is begun. Until then, its bands cannot be trusted.
bool cursor_conclude(Cursor *cursor, Error *error);
void cursor_clear(Cursor *cursor);
