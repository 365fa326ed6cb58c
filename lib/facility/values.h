// Reading the numbers and words that a scan's file keeps beside its frames.
//
// Facilities leave placeholders such as NaN, 0 or a unit of "undefined", and links that lead
// nowhere. So nothing here fails: what cannot be read counts as not stated.
#pragma once

#include "lib/format/catalog.h"
#include "lib/format/remote.h"
#include "lib/format/scanner/record.h"

// Where to look. Nothing is found if `frames` is NULL.
typedef struct {
    const Reader *frames;
    Parser *parser;
    DatasetName entry;       // the NeXus entry of the frames
    DatasetName in_detector; // a dataset in the detector's group
} ScanFile;

// What a laboratory scanner states of the frames, or NULL.
const ScannerRecord *stated_by_scanner(const ScanFile *file);
// Whether the user has swapped the rows and columns that the file's statements refer to.
bool is_transposed(const ScanFile *file);

// A place that starts with "/" is absolute, one that starts with "./" is beside `dataset`, and any
// other is under `entry`.
DatasetName place_in(const char *entry, const char *dataset, const char *place);
DatasetName stated_name(const ScanFile *file, const char *place);

// A table of units ends with a zeroed row.
typedef struct {
    const char *name; // matched without regard to case or a plural's s
    double factor;
} Unit;

extern const Unit MICROMETRES[];
// NAN if the table lacks the name.
double unit_factor(const Unit *units, const char *name);

typedef struct {
    double *values; // The caller frees these.
    int64_t count;  // This is 0 if the place holds no numbers.
    ShortText unit;
} StatedList;

StatedList stated_list(const ScanFile *file, const char *place);
// The list is empty if `values` is NULL.
StatedList stated_copy(const double *values, int64_t count);
// The first number at a place, or NAN. If `units` is NULL, the number is as stored. Otherwise it is
// converted, from `usual` if the file names no unit.
double stated_number(const ScanFile *file, const char *place, const Unit *units, const char *usual);
// Converts a list likewise. All values become NAN if the unit is unknown.
void stated_convert(StatedList *list, const Unit *units, const char *usual);
ShortText stated_text(const ScanFile *file, const char *place);
// Whether the place holds a yes, as a number or as a word.
bool stated_flag(const ScanFile *file, const char *place);
// The lower median of the finite values, or NAN if there are none.
double median_of_finite(const double *values, int64_t count);
