#include "lib/format/cursor.h"

#include "lib/base/system.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

Cursor *cursor_for_part(Cursor *callers, int64_t first, Cursor *own) {
    return first == 0 && callers ? callers : own;
}

void *cursor_room(Cursor *cursor, int64_t bytes, Error *error) {
    if (bytes > cursor->room_bytes) {
        release_pages(cursor->room, cursor->room_bytes);
        cursor->room = allocate_pages(bytes, error);
        cursor->room_bytes = cursor->room ? bytes : 0;
        madvise(cursor->room, (size_t)cursor->room_bytes, MADV_NOHUGEPAGE);
    }
    return cursor->room;
}

const Reader *cursor_source(Cursor *cursor, const Reader *virtual, const char *path,
                            const char *dataset, Error *error) {
    Reader *source = cursor->source;
    // Opening a dataset adds a leading slash to its name.
    if (source && strcmp(source->info.path.text, path) == 0 &&
        strcmp(source->info.dataset + (dataset[0] != '/'), dataset) == 0) {
        return source;
    }
    if (!cursor_finish(cursor, error)) {
        return NULL;
    }
    reader_close(source);
    cursor->source_cursor =
        cursor->source_cursor ? cursor->source_cursor : allocate(1, sizeof(Cursor), error);
    const Path file = path_join("/", path + 1);
    cursor->source = cursor->source_cursor
                         ? reader_open_as(virtual->format, virtual->roots, &file, dataset, error)
                         : NULL;
    if (cursor->source) {
        cursor->source_cursor->reads_bands = cursor->reads_bands;
        cursor->source_cursor->spill = cursor->spill;
    }
    return cursor->source;
}

bool cursor_finish(Cursor *cursor, Error *error) {
    const bool ok = (!cursor->source_cursor || cursor_finish(cursor->source_cursor, error)) &&
                    (!cursor->finish_chunk || cursor->finish_chunk(cursor, error));
    cursor->finish_chunk = NULL;
    return ok;
}

void cursor_clear(Cursor *cursor) {
    if (cursor->disconnect) {
        cursor->disconnect(cursor);
    }
    if (cursor->source_cursor) {
        cursor_clear(cursor->source_cursor);
    }
    free(cursor->source_cursor);
    reader_close(cursor->source);
    release_pages(cursor->room, cursor->room_bytes);
    *cursor = (Cursor){0};
}
