// Finding each frame's angle, exposure and dose among the keys of its header. Facilities name these
// as they like, so the angle is whichever key may be one and changes from frame to frame.
#pragma once

#include "lib/format/scanner/record.h"

#define MOST_HEADER_KEYS 64

typedef struct {
    char name[72];
    int role, rank;
    double to_degrees; // 0 if the header names no unit
    int64_t count, capacity;
    double *values; // of the first `count` pages
} HeaderKey;

// Starts zeroed.
typedef struct {
    int count;
    HeaderKey keys[MOST_HEADER_KEYS];
} HeaderValues;

// Takes note of a key of a page, if it may matter. `remark` may name the unit, as may the value.
// Pages must come in order. A key counts only if every page has it.
void headers_note(HeaderValues *headers, int64_t page, const char *key, const char *value,
                  const char *remark);
// Appends a sentence to `doubt` if several keys could be the angle. Release the record.
bool headers_interpret(const HeaderValues *headers, int64_t pages, ScannerRecord *record,
                       char *doubt, size_t doubt_size, Error *error);
void headers_release(HeaderValues *headers);
