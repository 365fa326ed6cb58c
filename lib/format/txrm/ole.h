// Reading the streams of an OLE2 compound file, which is a small file system within a file.
//
// The file consists of sectors, and a table gives each sector's successor in its stream. Streams
// under 4096 bytes lie in sectors of 64 bytes within one other stream, with a table of their own.
#pragma once

#include "lib/base/error.h"

#include <stdint.h>

#define OLE_SIGNATURE "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

typedef struct OleFile OleFile;

// A part of a stream that is contiguous in the file. It ends where the next one starts.
typedef struct {
    int64_t in_stream, in_file;
} OleExtent;

typedef struct {
    int64_t bytes;
    int64_t count, capacity;
    OleExtent *extents;
} OleStream;

// The path must be resolved, and must outlast the file.
OleFile *ole_open(const char *path, int64_t bytes, Error *error);
// Accepts NULL.
void ole_close(OleFile *file);
// Streams have names such as "ImageInfo/Angles", whose case does not matter.
// The size of a stream, or -1 if there is none.
int64_t ole_stream_bytes(const OleFile *file, const char *name);
// Finds where a stream lies. free() its extents whether or not this succeeds.
bool ole_locate(const OleFile *file, const char *name, OleStream *stream, Error *error);
// The bytes must be within the stream. Any thread may call this.
bool ole_read(const OleFile *file, const OleStream *stream, int64_t position, int64_t bytes,
              void *to, Error *error);
