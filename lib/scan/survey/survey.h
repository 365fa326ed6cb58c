// The samples that a survey reads of a scan, and what it has made of them so far.
#pragma once

#include "lib/center/center.h"
#include "lib/scan/scan.h"
#include "lib/survey/mirror_tilt.h"

// The passes of passes.c fill this in, and the functions below judge it.
typedef struct {
    Scan *scan;
    Overview overview;
    int64_t bin;  // columns in a bin of the overview
    Range rows;   // on the detector
    float *patch; // The mean line integrals (view, row) where the user says that air is; or NULL.
    int64_t patch_rows;
    Edges edges;
    double air; // the line integral that air has in the overview after the flux is corrected
    // For each view that is not skipped:
    double *angles;
    int64_t *views;
    double *jumps; // in bins, from where the centre of mass should be

    // In a time series, so many views from the overview's first on make a full turn. Otherwise 0.
    int64_t turn_views;

    Seams seams;     // Its views count among those that are not skipped.
    float *profiles; // (view of the seams, row, column)
    FramePair pair;  // The first seam's two nearest views. It has values only for a low detector.
} Survey;

// Refuses the scan. An op that serves to mend a scan only warns.
#define DOUBT(scan, error, field, ...)                                                             \
    ((scan)->spec.only_warns ? (PLAN_WARN((scan)->plan, __VA_ARGS__), true)                        \
                             : FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, field, __VA_ARGS__))

// Makes some rows and columns of the detector readable by themselves, with their own mean flats.
// The probe needs the scan's correction before those passes run. Free its correction's
// `flat_places`.
bool survey_plan_probe(Scan *scan, Range rows, Range columns, Sinograms *probe, Error *error);
// Adds the passes that find the centre, the tilt, the direction and the lean of a beam with rays.
// They take the place of judge_jitter, judge_axis and judge_geometry.
bool survey_plan_calibration(const Survey *survey, Error *error);

// Corrects some rows of one view as the reconstruction will, but for the tilt.
void survey_correct_lines(const Survey *survey, int64_t view, float *lines, int64_t rows,
                          int64_t width, int64_t bin, float *spare);

// How badly the views' centres of mass fit the survey's angles. It is infinite if they cannot tell.
double survey_centroid_misfit(const Survey *survey);

// These turn the samples into findings, warnings and refusals. Call them in this order.

// Skips bad views, and finds the flux, the sample's extent and the turn. This needs the overview.
bool judge_views(Survey *survey, Error *error);
// Finds how the sample jumps from view to view, and takes that out of the overview.
bool judge_jitter(const Survey *survey, Error *error);
// Leaves the survey of a time series with the views of one volume, or of half a turn if that is
// more.
bool survey_keep_typical(Survey *survey, Error *error);
// Finds the tilt and the centre. This needs the profiles of the seams.
bool judge_axis(Survey *survey, Error *error);
// Checks the angles and the centre against the data.
bool judge_geometry(const Survey *survey, Error *error);
// The first of those checks, for any overview. It needs only the scan, the bin and the views.
bool judge_agreement(const Survey *survey, Error *error);
// Decides whether to join the halves of a full turn. This needs only the findings.
bool judge_joining(const Scan *scan, Error *error);
