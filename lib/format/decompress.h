// Decompressing part of a file once, in several threads. A slab of rows needs a little of every
// frame, and most codecs must decode all of a frame, so reading slab by slab would repeat the work.
#pragma once

#include "lib/base/monitor.h"
#include "lib/format/writer.h"

typedef struct {
    Box box;
    void *dense;    // the memory for the box, or NULL
    Writer *writer; // without `dense`: a scratch file that has the shape of the box
    int64_t room;   // host memory for frames; one thread runs even if this is too little
    const char *scratch_folder;
    Monitor monitor;
} Decompression;

// Whether reading many small boxes costs far more than reading them together.
bool reader_is_compressed(const Reader *reader);
bool reader_decompress(const Reader *reader, const Decompression *request, Error *error);
