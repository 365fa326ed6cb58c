// The daemon never parses a user's file itself, but asks the job's parser. The folder `remote` has
// both sides of that: client.c, which implements this header, and answers.c.
#pragma once

#include "lib/format/reader.h"
#include "lib/parser/parser.h"

typedef struct Format Format;
typedef struct Cursor Cursor;

// The format is told from the file's content, and a folder or a pattern stands for a store or for
// frames. If the file has datasets and `dataset` is NULL, the reader has no array until
// catalog_open.
Reader *reader_open(Parser *parser, const char *path, const char *dataset, Error *error);
// From now on, the parser reads an HDF5 file that is being written with SWMR, a virtual dataset
// whose later sources are not there yet, and the TIFFs at `path` without the last. It takes `known`
// frames there for whole.
bool readers_allow_growth(Parser *parser, const char *path, int64_t known, Error *error);
// Visits the real paths that the parser has looked at so far, or none if it has failed.
void readers_visit_trail(Parser *parser, void (*visit)(void *context, const char *path),
                         void *context);

// The rest is private to lib/format.

// Memory into which the cursor reads boxes of up to this size without a copy. Call this once,
// before the first read. Clearing the cursor frees it.
void *remote_block(const Reader *reader, Cursor *cursor, int64_t bytes, Error *error);
// These run the methods of Format that look into an existing output.
bool remote_is_tomods(Parser *parser, const Format *format, const char *path);
bool remote_check_holds_only(Parser *parser, const Format *format, const char *path,
                             const char *dataset, Error *error);
