#include "lib/format/remote/answers.h"

#include "lib/base/heartbeat.h"
#include "lib/format/cursor.h"
#include "lib/format/formats.h"
#include "lib/format/growth.h"
#include "lib/format/remote/protocol.h"
#include "lib/format/remote/trail.h"
#include "lib/format/tiles.h"

#include <stdlib.h>
#include <unistd.h>

// Each connection has a thread, and so a cursor.
static _Thread_local Cursor cursor;
static _Thread_local RawArray spill;

static void describe_reader(ParserCall *call, Reader *reader) {
    ReaderExtras extras = {reader, reader->format->catalog != NULL,
                           .segments = reader_segments(reader)};
    wire_reader(&call->reply, call->roots, reader, &extras);
    free(extras.segments.items);
}

// A damaged index can list the same names for ever, until the reply is full.
static void add_entry(void *context, const CatalogEntry *entry) {
    Message *reply = context;
    CatalogEntry copy = *entry;
    message_flag(reply, true);
    wire_entry(reply, &copy);
    if (!reply->has_failed) {
        heartbeat();
    }
}

// Whole chunks may have to be decoded for a small box.
static int64_t bytes_to_decode(const Reader *reader, const Box *box) {
    const double elements = reader->chunk.ndim > 0
                                ? (double)tiles_count(&(Tiling){reader->chunk, .box = *box}) *
                                      (double)shape_count(&reader->chunk)
                                : (double)box_count(box);
    return (elements < (double)MAX_ELEMENTS ? (int64_t)elements : MAX_ELEMENTS) *
           reader->raw.stored.size;
}

static bool read_box(const ParserCall *call, const Request *request, Error *error) {
    const Reader *reader = request->handle;
    if (call->descriptor >= 0) {
        spill = (RawArray){"a scratch file", .descriptor = call->descriptor};
        cursor.spill = &spill;
    }
    cursor.reads_bands = request->reads_bands;
    const int64_t bytes = bytes_to_decode(reader, &request->box);
    heartbeat_add_bytes(bytes);
    const bool ok = reader->read(reader, request->has_cursor ? &cursor : NULL, &request->box,
                                 call->window + request->window_offset, error);
    heartbeat_add_bytes(-bytes);
    return ok;
}

static bool finish_chunk(const Reader *reader, Error *error) {
    heartbeat_add_bytes(reader_chunk_bytes(reader));
    const bool ok = cursor_finish(&cursor, error);
    heartbeat_add_bytes(-reader_chunk_bytes(reader));
    return ok;
}

static void clear_cursor(void) {
    if (cursor.spill) {
        close(spill.descriptor);
    }
    cursor_clear(&cursor);
}

static bool carry_out(ParserCall *call, const Request *request, Error *error) {
    Message *reply = &call->reply;
    Reader *reader = (Reader *)request->handle;
    const Format *format = request->handle;
    switch (request->kind) {
    case REQUEST_OPEN:
        reader = reader_open_here(call->roots, request->path, request->name, error);
        if (reader) {
            describe_reader(call, reader);
        }
        return reader != NULL;
    case REQUEST_OPEN_DATASET:
        if (!catalog_open(reader, request->name, error)) {
            return false;
        }
        describe_reader(call, reader);
        return true;
    case REQUEST_CLOSE:
        reader_close(reader);
        return true;
    case REQUEST_LIST:
        return catalog_list(reader, request->listing, add_entry, reply, error) &&
               !message_flag(reply, false);
    case REQUEST_HAS:
        message_flag(reply, catalog_has(reader, request->name));
        return true;
    case REQUEST_FIND: {
        CatalogEntry entry = catalog_find(reader, request->name);
        wire_entry(reply, &entry);
        return true;
    }
    case REQUEST_TEXT:
        message_string(reply, catalog_text(reader, request->name, request->attribute).text, 0);
        return true;
    case REQUEST_READ:
        return read_box(call, request, error);
    case REQUEST_ALLOW_GROWTH:
        *parser_growth() = (Growth){true, .known = request->known_frames};
        return path_resolve(call->roots, request->path, &parser_growth()->path, error);
    case REQUEST_TRAIL:
        trail_write(reply);
        return true;
    case REQUEST_FINISH_CHUNK:
        return finish_chunk(reader, error);
    case REQUEST_CLEAR_CURSOR:
        clear_cursor();
        return true;
    case REQUEST_IS_TOMODS:
        message_flag(reply, format->is_tomods(call->roots, request->path));
        return true;
    case REQUEST_CHECK_HOLDS_ONLY:
        return format->check_holds_only(call->roots, request->path, request->name, error);
    }
    return true;
}

static void answer(ParserCall *call) {
    Request request = {0};
    wire_request(&call->request, &request);
    Error error = {0};
    const int64_t start = call->reply.length;
    message_flag(&call->reply, true);
    if (!carry_out(call, &request, &error)) {
        call->reply.length = start;
        message_flag(&call->reply, false);
        wire_error(&call->reply, &error);
    }
}

static void prepare(DataRoots *libraries) {
    formats_prepare(libraries);
    trail_begin();
}

const ParserProgram FORMATS_PROGRAM = {prepare, answer};
