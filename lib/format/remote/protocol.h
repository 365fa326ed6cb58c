// The requests that the daemon makes of a parser, and the parts of the replies. Each wire_ function
// writes its part or receives it, as message.h explains, and checks all that a parser sends.
//
// A reply starts with whether the request succeeded. Then comes the error, or what is noted below.
#pragma once

#include "lib/format/format.h"
#include "lib/format/scanner/record.h"
#include "lib/parser/message.h"

typedef enum {
    REQUEST_OPEN,         // `path`, and the dataset's `name`; gives a handle and the reader
    REQUEST_OPEN_DATASET, // gives the handle and the reader anew
    REQUEST_CLOSE,
    REQUEST_LIST, // gives entries, each after a flag that is true, and then a flag that is false
    REQUEST_HAS,  // gives a flag
    REQUEST_FIND, // gives an entry
    REQUEST_TEXT, // gives a text
    REQUEST_READ, // puts the box in the window; a descriptor that comes along is the cursor's spill
    REQUEST_ALLOW_GROWTH, // `path`, and the `known_frames`
    REQUEST_TRAIL,        // gives what trail_write does
    // These two are about the connection's cursor.
    REQUEST_FINISH_CHUNK,
    REQUEST_CLEAR_CURSOR,
    // These two are about the existing output at `path`. Their handle is the Format, which has the
    // same address in both processes.
    REQUEST_IS_TOMODS, // gives a flag
    REQUEST_CHECK_HOLDS_ONLY,
} RequestKind;

typedef struct {
    RequestKind kind;
    const void *handle;                  // the parser's Reader, which the daemon only hands back
    const char *path, *name, *attribute; // each may be NULL
    Listing listing;
    Box box;
    int64_t window_offset, known_frames;
    bool has_cursor, reads_bands;
} Request;

// What a reader in the daemon holds of the parser's reader, beyond the members of Reader.
typedef struct {
    const void *handle;
    bool has_catalog;
    Segments segments; // none unless the daemon can read the elements itself
    int64_t *places;
    ScannerRecord scanner;
} ReaderExtras;

void wire_request(Message *message, Request *request);
void wire_error(Message *message, Error *error);
void wire_entry(Message *message, CatalogEntry *entry);
// Receiving fills in a new reader and zeroed extras, whose strings then lie in the message. Release
// the extras afterwards, even if the message has failed.
void wire_reader(Message *message, const DataRoots *roots, Reader *reader, ReaderExtras *extras);
void reader_extras_release(ReaderExtras *extras);
