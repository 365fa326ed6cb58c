// A raw scan on its way to line integrals.
//
// In passes.h, scan_open reads what the file states. The other functions there add the passes that
// find the rest, such as the mean flats and the centre. part.h streams the line integrals.
#pragma once

#include "lib/scan/fields.h"
#include "lib/scan/rows.h"

// What is known of a scan. Lengths and centres are in raw pixels.
typedef struct {
    Projections projections;
    FieldFrames fields;
    ScanRows rows;
    bool minus_log;
    double pixel_um;  // This is from one selected column to the next, or NAN if it is unknown.
    double row_pitch; // This is from one selected row to the next, in those pixels.
    PhaseContrast phase;

    // Passes find these.
    int64_t flat_series;
    FactSource center_source;
    double *centers;   // There is one for each given row. They are NULL if none are needed.
    double confidence; // in a centre that was searched for
    double overlap;    // of the halves of a half acquisition
    double *sweep_centers;
    CorrectionFaults faults;
} ScanInfo;

// Frames, and how to make rows of line integrals of them.
typedef struct {
    Source frames; // (view, row, column)
    Source fields; // These are the same rows of the mean dark and flats, if it has a field.
    Range starts;  // of the rows that it gives, in `frames`
    Preparation preparation;
    bool is_corrected; // The frames are line integrals already.
} Sinograms;

typedef struct {
    Plan *plan;
    ScanSpec spec;
    ScanInfo info;
    Sinograms raw;
    Sinograms corrected; // If earlier passes prepare the frames, their result is read instead.
    Stitch stitch;
    Geometry geometry; // This is of the line integrals. Its centres and width are final only later.
} Scan;
