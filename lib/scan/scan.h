// A raw scan on its way to line integrals.
//
// In passes.h, scan_open reads what the file states. The other functions there add the passes that
// find the rest, such as the mean flats and the centre. part.h streams the line integrals.
#pragma once

#include "lib/geometry/beam.h"
#include "lib/scan/fields.h"
#include "lib/scan/rows.h"
#include "lib/scan/stated.h"
#include "lib/survey/findings.h"

// A beam other than the plain parallel one.
typedef struct {
    bool has_rays; // Otherwise the rest does not count.
    bool is_stated, finds_direction;
    BeamSetup setup; // its cone and its central row
    // The rest is for a scan that makes a volume.
    const char *rows, *slices_text; // as the user gave them
    Geometry whole;                 // of the whole detector and the whole volume
    Range slices;                   // the volume's slices that the job makes
    Range grid; // and those in the scan's own geometry, which may reach past them
} ScanBeam;

// What is known of a scan. Lengths and centres are in raw pixels.
typedef struct {
    Projections projections;
    FieldFrames fields;
    ScanBeam beam;
    int64_t all_views;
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
    int64_t sweep_count;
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

typedef struct Scan {
    Plan *plan;
    struct Scan *whole; // the scan that this is a window of, or NULL
    ScanSpec spec;
    ScanInfo info;
    Sinograms raw;
    Sinograms corrected; // If earlier passes prepare the frames, their result is read instead.
    Stitch stitch;
    RingAxis ring_axis;
    Geometry geometry; // The line integrals' geometry. A later pass settles its centres and width.
} Scan;

// Paganin's length in raw columns. A cone shortens the distance by its magnification.
static inline double scan_phase_length(const ScanInfo *info) {
    return paganin_length(info->phase) / sqrt(cone_magnification(info->beam.setup.cone)) /
           info->pixel_um;
}
