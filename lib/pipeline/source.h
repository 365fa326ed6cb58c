// Part of an array that a pass reads. Its type and shape are known, and nothing is read yet.
#pragma once

#include "lib/array/description.h"
#include "lib/format/writer.h"

// An array that one pass of a plan writes and later passes read. The engine finds room for it when
// it is first written, in memory or in a scratch file, and frees it after its last reader.
typedef struct Intermediate {
    DType dtype;
    Shape shape;
    struct Array *array; // The engine sets these three members.
    Writer *writer;
    Reader *reader;
} Intermediate;

// This is a plain value, to copy and narrow freely. The plan owns what it refers to.
typedef struct {
    const char *field; // This is the parameter to blame. It is NULL if there is no source.
    DType dtype;
    Shape whole; // before the selection
    Selection selection;
    // Exactly one of these is set.
    Reader *file;
    struct Array *array; // a named array, which only the engine can read
    Intermediate *intermediate;
    const Description *description; // of the whole array, or NULL
    // If this is not 0, `whole` has a named array's first two axes as one, and the second was so
    // long.
    int64_t merged_length;
} Source;

Source source_of_file(const char *field, Reader *file);
Source source_of_intermediate(const char *field, Intermediate *intermediate);
Shape source_shape(const Source *source);
// What is known of the selected elements.
Description source_describe(const Source *source);
// Keeps `range` of the axis.
Source source_narrow(const Source *source, int axis, Range range);
// Makes one axis of the first two. The selection must keep all axes, take all of the second, and
// have a step of 1 in the first. The description stays that of the array as it is stored.
bool source_merge_leading_axes(Source *source, Error *error);
// Fails unless the source is real, has elements, and has `fewest` to `most` axes. `axes` names
// them.
bool source_expect(const Source *source, int fewest, int most, const char *axes, Error *error);
// Fails unless the source has the other's shape.
bool source_expect_alike(const Source *source, const Source *other, Error *error);
