// Decompressing part of a file once and for all. A slab of rows needs a little of every frame, and
// most codecs must go through all of a frame, so reading slab by slab would repeat the work.
#pragma once

#include "lib/base/monitor.h"
#include "lib/io/file_array.h"

typedef struct {
    Box box;
    int64_t room; // host memory for the frames in hand; it takes one thread's at the least
    const char *scratch_folder;
    Monitor monitor;
} Unpacking;

// Whether reading the box means decompressing.
bool file_is_packed(const FileArray *file, const Box *box);
// Like file_array_read, but in steps that report progress.
bool unpack_to_memory(const FileArray *file, const Unpacking *unpacking, void *dense, Error *error);
// Takes over `scratch`, of the box's shape. From then on, it serves the reads that are in the box.
bool unpack_to_scratch(FileArray *file, const Unpacking *unpacking, FileArray *scratch,
                       Error *error);
// Lets go of scratch that the box does not need. To read that again takes decompressing it again.
void unpack_keep_only(const FileArray *file, const Box *box);
