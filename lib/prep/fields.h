// From stacks of flats and darks to the fields that correct a scan: float32 (frame, row, column),
// with the mean dark first and then the mean of each series of flats. Eigenflats follow that.
#pragma once

#include "lib/prep/eigenflats.h"

// The arrays have one element for each frame, and belong to the caller.
typedef struct {
    int64_t count;
    uint8_t *used;
    double *levels; // summed over the rows so far
} FieldStack;

typedef struct {
    FieldStack flats, darks;
    // When each flat was taken, in the same units as the views' times. Times never decrease, and
    // the flats of a series share one. NULL if the flats give only the beam's level, and no field.
    const double *times;
    double zingers;               // as in Binning
    const Eigenflats *eigenflats; // or NULL
    bool has_beam; // some pixel so far is brighter in the first flat than in the dark
} Fields;

// The number of series of flats that have a frame in use.
int64_t fields_series_count(const Fields *fields);
// Takes some rows of both stacks, and adds to the levels. A stack without frames is not read.
bool fields_average(Fields *fields, const Tensor *out, const Tensor *flats, const Tensor *darks,
                    Error *error);

typedef struct {
    int64_t flats[2], darks[2]; // the counts of too dim frames, and of too bright ones
} StrayFrames;

// Call after all rows. Stops using frames that are unlike the others, as when a shutter was slow.
StrayFrames fields_screen(Fields *fields);
// Computes Correction's flat_places for views that were taken at these times.
void fields_place_views(const Fields *fields, const double *times, double *places, int64_t count);
