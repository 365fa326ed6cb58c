// A raw scan on its way to line integrals.
//
// In passes.h, scan_open reads what the file states. The other functions there add the passes that
// find the rest, such as the mean flats and the centre. part.h streams the line integrals.
#pragma once

#include "lib/scan/fields.h"
#include "lib/scan/rows.h"
#include "lib/scan/stated.h"
#include "lib/survey/findings.h"

// What is known of a scan. Lengths and centres are in raw pixels.
typedef struct {
    Projections projections;
    FieldFrames fields;
    Range views;          // the projections that the job takes
    const double *shifts; // the user's or the file's, or NULL
    ScanRows rows;
    double pixel_um;  // The distance between selected columns, or NAN if it is unknown.
    double row_pitch; // The distance between selected rows, in units of `pixel_um`.
    PhaseContrast phase;
    Stated stated;

    // Passes find these.
    Findings *found;
    int64_t flat_series;
    FactSource center_source;
    double *centers; // One for each given row, or NULL if none are needed.
    double overlap;  // of the halves of a half acquisition
    double *sweep_centers;
    CorrectionFaults faults;
} ScanInfo;

// Frames, and how to make rows of line integrals of them.
typedef struct {
    Source frames; // (view, row, column)
    Source fields; // The same rows of the mean dark and flats. This source may be absent.
    Range starts;  // where each row of line integrals starts in `frames`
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
    Geometry geometry; // The line integrals' geometry. A later pass settles its centres and width.
} Scan;
