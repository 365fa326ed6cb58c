// What a thread keeps from one read of a file for the next, when it reads frame after frame.
#pragma once

#include "lib/format/format.h"

// Starts zeroed.
struct Cursor {
    void *room;
    int64_t room_bytes;
    Reader *source; // the source of a virtual dataset that was read last
    Cursor *source_cursor;
    // If set, each read continues within the chunk of the last read. Call cursor_finish afterwards.
    bool reads_bands;
    const RawArray *spill; // the scratch file for BANDS_BY_SPILLING; the caller owns it
    bool (*finish_chunk)(Cursor *cursor, Error *error); // set while a chunk is partly read

    // In the daemon, a cursor stands in for one in the parser, and serves one reader (remote.h).
    ParserConnection *connection;
    const void *handle;
    char *block;
    int64_t block_bytes;
    void (*disconnect)(Cursor *cursor);
};

// The cursor for a part of a parallel loop. The first part runs in the caller's thread, and takes
// the caller's cursor if there is one. The others take `own`, which must be cleared afterwards.
Cursor *cursor_for_part(Cursor *callers, int64_t first, Cursor *own);
// Uninitialised memory to decode in, until the next call. Only what is written to is resident.
void *cursor_room(Cursor *cursor, int64_t bytes, Error *error);
// Opens a source of the virtual dataset, which stays open until the next call.
const Reader *cursor_source(Cursor *cursor, const Reader *virtual, const char *path,
                            const char *dataset, Error *error);
// Checks the rest of a partly read chunk. The chunk's bands cannot be trusted before this.
bool cursor_finish(Cursor *cursor, Error *error);
void cursor_clear(Cursor *cursor);
