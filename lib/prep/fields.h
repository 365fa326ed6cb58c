// From stacks of flats and darks to the fields that correct a scan: float32 (frame, row, column),
// with the mean dark first and then the mean of each series of flats.
#pragma once

#include "lib/device/tensor.h"

// The arrays have one element for each frame, and belong to the caller.
typedef struct {
    int64_t count;
    uint8_t *used;
    double *levels; // summed over the rows so far
} FieldStack;

typedef struct {
    FieldStack flats, darks;
    // When each flat was taken, on the clock of the views; the same for all of a series, and never
    // falling. NULL if the flats only show how bright the beam is, and make no field.
    const double *times;
    double zingers; // as in Binning
    bool has_beam;  // some pixel so far is brighter in the first flat than in the dark
} Fields;

// The series that have a frame in use.
int64_t fields_series_count(const Fields *fields);
// Takes some rows of both stacks, and adds to the levels. A stack without frames is not read.
bool fields_average(Fields *fields, const Tensor *out, const Tensor *flats, const Tensor *darks,
                    Error *error);

typedef struct {
    int64_t flats[2], darks[2]; // the dim ones, and the bright
} StrayFrames;

// After all rows: stops using the frames that are unlike the others, as when a shutter was slow.
StrayFrames fields_screen(Fields *fields);
// Fills in, for views taken at these times, Correction's flat_places.
void fields_place_views(const Fields *fields, const double *times, double *places, int64_t count);
