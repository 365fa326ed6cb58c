// Reading a band of a surveyed scan, for the corrections that are fitted on reconstructions.
#pragma once

#include "lib/band/band.h"
#include "lib/scan/part.h"

typedef struct {
    int64_t most_columns, most_values;
    int64_t copies; // The fit keeps about so many of the frames, and of the volume, on the device.
    // The frames are moved back and set upright. Otherwise only the skipped views are left out.
    bool is_aligned;
} BandSize;

typedef struct {
    Scan *scan;
    Band band;
    int64_t bin, bin_rows;
    Range starts;   // of the band's rows on the detector
    float *glimpse; // some views of all rows
    int64_t *views; // of the scan's
    Sinograms probe;
    ScanPart part;
    bool is_aligned;
    double unit; // The frames were divided by this, so that the largest value is 1.
} ScanBand;

// The plan owns the result, whose frames are there once the passes have run. `field` is the
// parameter that needs it.
ScanBand *scan_plan_band(Scan *scan, BandSize size, const char *field, Error *error);
// About the operations of so many projections of the band.
double scan_band_cost(const ScanBand *band, double projections);
