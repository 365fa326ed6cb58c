// The daemon's side of the protocol: a Reader that stands in for one in the parser.

#include "lib/format/remote.h"

#include "lib/array/piece_queue.h"
#include "lib/base/parallel.h"
#include "lib/base/system.h"
#include "lib/format/cursor.h"
#include "lib/format/remote/protocol.h"
#include "lib/parser/zygote.h"

#include <stdlib.h>
#include <string.h>

// Uncompressed elements cross in pieces that stay in a processor's cache. Compressed ones cross in
// large pieces, so that the parser's threads share the chunks and decode few of them twice.
#define PLAIN_PIECE_BYTES MIB
#define COMPRESSED_PIECE_BYTES (64 * MIB)
#define PIECES_PER_THREAD 4

// The state of a reader in the daemon.
typedef struct {
    Parser *parser;
    Path path;           // for messages
    Message description; // holds the strings that the reader points to
    ReaderExtras extras;
} Remote;

static Remote *remote_of(const Reader *reader) {
    return reader->state;
}

// A request must fit in its socket. What is cut off here is still too long for the parser to
// accept.
static const char *clipped(const char *text, char room[PATH_MAX + 1]) {
    room[0] = '\0';
    text_append(room, PATH_MAX + 1, "%s", text ? text : "");
    return text ? room : NULL;
}

// Takes what a request gives from the reply.
typedef void (*ReplyTaker)(Message *reply, void *result);

// `take` is NULL if the request gives nothing. The caller clears `reply` afterwards.
static bool exchange(ParserConnection *connection, Request request, int descriptor, Message *reply,
                     ReplyTaker take, void *result, Error *error) {
    char path[PATH_MAX + 1];
    char name[PATH_MAX + 1];
    request.path = clipped(request.path, path);
    request.name = clipped(request.name, name);
    wire_request(reply, &request);
    if (!parser_call(connection, reply, descriptor, error)) {
        return false;
    }
    Error refusal = {0};
    const bool ok = message_flag(reply, false);
    if (!ok) {
        wire_error(reply, &refusal);
    } else if (take) {
        take(reply, result);
    }
    if (!parser_check_reply(connection, reply, error)) {
        return false;
    }
    if (!ok) {
        *error = refusal;
    }
    return ok;
}

// For a request that gives nothing.
static bool command(ParserConnection *connection, Request request, int descriptor, Error *error) {
    Message reply = {0};
    const bool ok = exchange(connection, request, descriptor, &reply, NULL, NULL, error);
    message_clear(&reply);
    return ok;
}

// Uses any connection. `kept` receives the reply, or is NULL if the result does not point into it.
static bool ask(Parser *parser, const char *path, Request request, ReplyTaker take, void *result,
                Message *kept, Error *error) {
    Message reply = {0};
    ParserConnection *connection = parser_connect(parser, path, error);
    const bool ok =
        connection && exchange(connection, request, -1, kept ? kept : &reply, take, result, error);
    parser_disconnect(connection);
    message_clear(&reply);
    return ok;
}

static bool ask_reader(const Remote *remote, Request request, ReplyTaker take, void *result,
                       Message *kept, Error *error) {
    request.handle = remote->extras.handle;
    return ask(remote->parser, remote->path.text, request, take, result, kept, error);
}

static void take_flag(Message *reply, void *flag) {
    *(bool *)flag = message_flag(reply, false);
}

static void take_entry(Message *reply, void *entry) {
    wire_entry(reply, entry);
}

static void take_text(Message *reply, void *text) {
    message_text(reply, ((ShortText *)text)->text, sizeof(ShortText));
}

// Only checks the entries, and notes where they start.
static void take_listing(Message *reply, void *start) {
    *(int64_t *)start = reply->position;
    while (message_flag(reply, false)) {
        wire_entry(reply, &(CatalogEntry){0});
    }
}

// The visitor may ask the parser things of its own.
static bool list(const Reader *reader, Listing listing, CatalogVisitor visit, void *context,
                 Error *error) {
    Message reply = {0};
    int64_t start = 0;
    const bool ok = ask_reader(remote_of(reader), (Request){REQUEST_LIST, .listing = listing},
                               take_listing, &start, &reply, error);
    for (reply.position = start; ok && message_flag(&reply, false);) {
        CatalogEntry entry = {0};
        wire_entry(&reply, &entry);
        visit(context, &entry);
    }
    message_clear(&reply);
    return ok;
}

static bool has(const Reader *reader, const char *name) {
    Error unused;
    bool found = false;
    return ask_reader(remote_of(reader), (Request){REQUEST_HAS, .name = name}, take_flag, &found,
                      NULL, &unused) &&
           found;
}

static CatalogEntry find(const Reader *reader, const char *name) {
    Error unused;
    CatalogEntry entry = {0};
    if (!ask_reader(remote_of(reader), (Request){REQUEST_FIND, .name = name}, take_entry, &entry,
                    NULL, &unused)) {
        entry = (CatalogEntry){0};
    }
    entry.name = name;
    return entry;
}

static ShortText text(const Reader *reader, const char *name, const char *attribute) {
    Error unused;
    ShortText found = {""};
    return ask_reader(remote_of(reader),
                      (Request){REQUEST_TEXT, .name = name, .attribute = attribute}, take_text,
                      &found, NULL, &unused)
               ? found
               : (ShortText){""};
}

static bool finish_chunk(Cursor *cursor, Error *error) {
    return command(cursor->connection, (Request){REQUEST_FINISH_CHUNK, .handle = cursor->handle},
                   -1, error);
}

static void disconnect_cursor(Cursor *cursor) {
    Error unused;
    command(cursor->connection, (Request){.kind = REQUEST_CLEAR_CURSOR}, -1, &unused);
    parser_disconnect(cursor->connection);
}

// A cursor keeps one connection, whose thread in the parser has the cursor that does the work.
static bool connect_cursor(const Remote *remote, Cursor *cursor, Error *error) {
    if (!cursor->connection) {
        cursor->connection = parser_connect(remote->parser, remote->path.text, error);
        cursor->disconnect = cursor->connection ? disconnect_cursor : NULL;
        cursor->handle = remote->extras.handle;
    }
    return cursor->connection != NULL;
}

// The second half of the window is for elements that are rearranged on their way to the block.
void *remote_block(const Reader *reader, Cursor *cursor, int64_t bytes, Error *error) {
    cursor->block_bytes = round_up(bytes, 4 * KIB);
    return cursor->block = connect_cursor(remote_of(reader), cursor, error)
                               ? parser_window(cursor->connection, 2 * cursor->block_bytes, error)
                               : NULL;
}

// `cursor` may be NULL.
static bool read_through_window(const Reader *reader, ParserConnection *connection, Cursor *cursor,
                                const Box *box, void *dense, Error *error) {
    const int64_t bytes = box_count(box) * dtype_size(reader_stored_dtype(reader));
    Request request = {REQUEST_READ, remote_of(reader)->extras.handle, .box = *box,
                       .has_cursor = cursor != NULL};
    int spill = -1;
    if (cursor) {
        const uintptr_t place = (uintptr_t)dense - (uintptr_t)cursor->block;
        request.window_offset =
            place < (uintptr_t)cursor->block_bytes ? (int64_t)place : cursor->block_bytes;
        request.reads_bands = cursor->reads_bands;
        cursor->finish_chunk = cursor->reads_bands ? finish_chunk : NULL;
        spill = cursor->spill ? cursor->spill->descriptor : -1;
        cursor->spill = NULL; // The parser keeps it.
    }
    const char *window = parser_window(connection, request.window_offset + bytes, error);
    if (!window || !command(connection, request, spill, error)) {
        return false;
    }
    if (dense != window + request.window_offset) {
        memcpy(dense, window + request.window_offset, (size_t)bytes);
    }
    return true;
}

typedef struct {
    const Reader *reader;
    const Box *box;
    char *dense;
    PieceQueue queue;
} Reading;

// A cursor keeps the source of a virtual dataset open from one plain piece to the next.
static bool read_pieces(void *context, int64_t first, int64_t end, Error *error) {
    (void)first, (void)end;
    Reading *reading = context;
    const Reader *reader = reading->reader;
    const Remote *remote = remote_of(reader);
    const int64_t size = dtype_size(reader_stored_dtype(reader));
    const bool has_cursor =
        reader->chunk.ndim == 0 && box_count(reading->box) > reading->queue.pieces.most;
    Cursor cursor = {0};
    bool ok = connect_cursor(remote, &cursor, error);
    for (Pieces piece; piece_queue_take(&reading->queue, ok, &piece);) {
        const Box part = box_narrow(reading->box, &piece.box);
        ok = read_through_window(reader, cursor.connection, has_cursor ? &cursor : NULL, &part,
                                 reading->dense + piece.first * size, error);
    }
    if (has_cursor) {
        cursor_clear(&cursor);
    } else {
        parser_disconnect(cursor.connection);
    }
    return ok;
}

static bool read_remotely(const Reader *reader, Cursor *cursor, const Box *box, void *dense,
                          Error *error) {
    if (cursor) {
        return connect_cursor(remote_of(reader), cursor, error) &&
               read_through_window(reader, cursor->connection, cursor, box, dense, error);
    }
    const bool is_plain = reader->chunk.ndim == 0;
    const int64_t bytes =
        is_plain ? PLAIN_PIECE_BYTES : max64(COMPRESSED_PIECE_BYTES, reader_chunk_bytes(reader));
    const int64_t most = bytes / dtype_size(reader_stored_dtype(reader));
    const Shape shape = box_shape(box);
    Reading reading = {
        reader, box, dense, {pieces_of(&shape, most), .lock = PTHREAD_MUTEX_INITIALIZER}};
    return parallel_for(is_plain ? divide_up(box_count(box), most) : 1, PIECES_PER_THREAD,
                        read_pieces, &reading, error);
}

static bool read_segments(const Reader *reader, Cursor *cursor, const Box *box, void *dense,
                          Error *error) {
    (void)cursor;
    return segments_read(&remote_of(reader)->extras.segments, &reader->raw.shape,
                         reader_stored_dtype(reader), box, dense, error);
}

// The file of a single segment stays open.
static bool choose_reading(Reader *reader, Error *error) {
    const Segments *segments = &remote_of(reader)->extras.segments;
    reader->read = segments->count == 0   ? read_remotely
                   : segments->count == 1 ? reader_read_raw
                                          : read_segments;
    if (segments->count != 1) {
        return true;
    }
    RawArray *raw = &reader->raw;
    raw->path = segments->items->path;
    raw->offset = segments->items->offset;
    raw->stored = segments->items->stored;
    raw->descriptor = open_to_read(raw->path, error);
    return raw->descriptor >= 0;
}

static void close_remote(void *state) {
    Remote *remote = state;
    Error unused;
    if (remote->extras.handle) {
        ask_reader(remote, (Request){.kind = REQUEST_CLOSE}, NULL, NULL, NULL, &unused);
    }
    reader_extras_release(&remote->extras);
    message_clear(&remote->description);
    free(remote);
}

static bool open_dataset(Reader *reader, Error *error);

static const Format REMOTE_FORMAT = {.name = "", .close = close_remote};
static const Format REMOTE_CATALOG_FORMAT = {
    .name = "",
    .close = close_remote,
    .catalog = &(const CatalogMethods){list, has, find, text, open_dataset}};

// Replaces what the reader had. It has no array yet, so nothing has been read through it.
static void take_reader(Message *reply, void *context) {
    Reader *reader = context;
    Remote *remote = remote_of(reader);
    reader_extras_release(&remote->extras);
    stamps_clear(&reader->stamps);
    free(reader->notes);
    free(reader->provenance);
    reader->notes = reader->provenance = NULL;
    reader->scanner = NULL;
    reader->info.places = NULL;
    message_clear(&remote->description);
    wire_reader(reply, zygote_options()->roots, reader, &remote->extras);
    remote->description = *reply;
    reply->bytes = NULL;
    reader->format = remote->extras.has_catalog ? &REMOTE_CATALOG_FORMAT : &REMOTE_FORMAT;
}

static bool open_dataset(Reader *reader, Error *error) {
    return ask_reader(remote_of(reader),
                      (Request){REQUEST_OPEN_DATASET, .name = reader->info.dataset}, take_reader,
                      reader, NULL, error) &&
           choose_reading(reader, error);
}

Reader *reader_open(Parser *parser, const char *path, const char *dataset, Error *error) {
    Reader *reader = reader_new(&REMOTE_FORMAT, error);
    Remote *remote = reader ? reader->state = allocate(1, sizeof *remote, error) : NULL;
    if (remote) {
        remote->parser = parser;
        text_append(remote->path.text, sizeof remote->path.text, "%s", path);
    }
    if (!remote ||
        !ask(parser, path, (Request){REQUEST_OPEN, .path = path, .name = dataset}, take_reader,
             reader, NULL, error) ||
        !choose_reading(reader, error)) {
        reader_close(reader);
        return NULL;
    }
    return reader;
}

bool readers_allow_growth(Parser *parser, const char *path, int64_t known, Error *error) {
    return ask(parser, path, (Request){REQUEST_ALLOW_GROWTH, .path = path, .known_frames = known},
               NULL, NULL, NULL, error);
}

typedef struct {
    void (*visit)(void *context, const char *path);
    void *context;
} TrailVisitor;

static void take_trail(Message *reply, void *context) {
    const TrailVisitor *visitor = context;
    while (message_flag(reply, false)) {
        const char *path = message_string(reply, NULL, PATH_MAX - 1);
        if (message_require(reply, path && data_roots_hold(zygote_options()->roots, path))) {
            visitor->visit(visitor->context, path);
        }
    }
}

void readers_visit_trail(Parser *parser, void (*visit)(void *context, const char *path),
                         void *context) {
    ask(parser, "the input", (Request){.kind = REQUEST_TRAIL}, take_trail,
        &(TrailVisitor){visit, context}, NULL, &(Error){0});
}

bool remote_is_tomods(Parser *parser, const Format *format, const char *path) {
    Error unused;
    bool is_tomods = false;
    return ask(parser, path, (Request){REQUEST_IS_TOMODS, format, .path = path}, take_flag,
               &is_tomods, NULL, &unused) &&
           is_tomods;
}

bool remote_check_holds_only(Parser *parser, const Format *format, const char *path,
                             const char *dataset, Error *error) {
    return ask(parser, path, (Request){REQUEST_CHECK_HOLDS_ONLY, format, path, .name = dataset},
               NULL, NULL, NULL, error);
}
