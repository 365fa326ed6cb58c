// The samples that a survey reads of a scan, and what it has made of them so far.
#pragma once

#include "lib/center/center.h"
#include "lib/scan/scan.h"

// The passes of survey_passes.c fill this in, and the steps of verdicts.c judge it.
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

    Seams seams;     // Its views count among those that are not skipped.
    float *profiles; // (view of the seams, row, column)
} Survey;

// These turn the samples into findings, warnings and refusals. Call them in this order.

// Skips bad views, and finds the flux, the sample's extent and the turn. This needs the overview.
bool judge_views(Survey *survey, Error *error);
// Finds the tilt and the centre. This needs the profiles of the seams.
bool judge_axis(Survey *survey, Error *error);
// Checks the angles against the data, and decides whether to join the halves of a full turn.
bool judge_geometry(Survey *survey, Error *error);
