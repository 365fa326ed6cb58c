// What the names of a folder's files say: which are flats and darks, and the order of the others.
#pragma once

#include "lib/base/text.h"

typedef enum { FRAME_PROJECTION, FRAME_FLAT, FRAME_DARK, FRAME_KINDS } FrameKind;

typedef struct {
    char *path; // from the folder
    const char *name;
    FrameKind kind;
    bool is_wanted;      // whether it matches the pattern, if there is one
    double number;       // by which it is ordered
    double other_number; // the other one that varies among the names, or else the same
} FrameFile;

// kinds.c
// The name among the wanted files that is most surely a projection's, or "" if none is.
const char *names_find_sample(const FrameFile *files, int count);
// A flat or a dark has a usual word for it, and otherwise only words that `sample` has too.
FrameKind name_kind(const char *name, const char *sample);
// Whether one of the name's words is in `list`, in which each has a space on both sides.
bool name_has_word(const char *name, const char *list);
bool name_has_field_word(const char *name);

// order.c
typedef struct {
    bool is_one_series;
    bool is_uneven;  // The names hold values, such as angles, that do not go in even steps.
    int gap;         // the first file after a gap, or 0
    int64_t *places; // of each file in the series without gaps; NULL if there is no gap
} SeriesOrder;

// Sorts the files if they are one series. `fields` are the flats and darks, which may have been
// counted along with them. free() the places.
bool names_order(FrameFile *files, int count, const FrameFile *fields, int field_count,
                 SeriesOrder *order, Error *error);
// Appends patterns that pick each series to the error's message.
void names_suggest_patterns(const FrameFile *files, int count, Error *error);
