// The flats and darks of a scan, as given or as found in its file, and when they were taken.
#pragma once

#include "lib/scan/frames.h"

typedef struct {
    // They are (frame, row, column), cut like the projections, and have no field if there are none.
    Source flats, darks;
    const char *flats_dataset, *darks_dataset; // These are set if they were found as datasets.
    const double *flat_times, *view_times; // See lib/prep/fields.h. They are NULL without flats.
    double flat_level, dark_level; // These are NAN unless a number stands in for the frames.
    ScanFile flats_file;           // This says how the flats were taken.
    Picks stored_flats;            // These are set if an image_key picked the flats.
} FieldFrames;

bool field_frames_open(Plan *plan, const ScanSpec *spec, const Projections *scan,
                       FieldFrames *fields, Error *error);
