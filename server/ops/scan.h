// A raw scan as the scan parameters describe it, on its way to line integrals. An op opens it,
// settles its centres if it needs them, finishes it, and then streams its rows (scan_part.h).
#pragma once

#include "lib/prep/center.h"
#include "lib/prep/paganin.h"
#include "lib/prep/preparation.h"
#include "server/ops/scan_input.h"
#include "server/ops/scan_params.h"

typedef struct {
    Call *call;
    Input frames; // (view, row, column), cut to the rows that are needed
    Input fields; // the same rows of the mean dark and flats; `field` is NULL if there are none
    // The first raw row of each row that it gives: on the detector, and in `frames`.
    Range rows, starts;
    Range volume_rows, slices; // `rows` are these slices of those rows
    int64_t all_rows;
    int64_t volume_depth; // the slices that a user's matrix makes of all rows at once; else 0
    bool is_planar, angles_assumed;
    bool is_dry; // no slices will be made
    int64_t binning;
    double pixel_um;   // from one selected column to the next, at the sample; NAN if unknown
    double row_pitch;  // from one selected row to the next, in those pixels
    Geometry geometry; // without a size; of the raw frames until it is finished
    Preparation preparation;
    CorrectionFaults faults;
    bool is_corrected; // `frames` are prepared already, but for stitching

    Paganin paganin;
    Range phase_starts; // those that it takes, with the rows round them; none without it
    Buffer *only_row;   // stands for every row, after scan_repeat_row
} Scan;

// Opens the inputs and averages the flats and darks. Close the scan whether or not it succeeds.
bool scan_open(Call *call, Scan *scan, Error *error);
// The same for the parameter `row`, by default the middle one of `rows`.
bool scan_open_row(Call *call, Scan *scan, Error *error);
void scan_close(Scan *scan);
// After all of the scan was prepared: warns of the faults, or fails if no sample was usable.
bool scan_report_faults(const Scan *scan, Error *error);

// In scan_center.c.
bool scan_check_angles(const Scan *scan, Error *error);
bool scan_find_center(Scan *scan, CenterEstimate *estimate, Error *error);
// As the `center` parameter says, or by its default.
bool scan_settle_centers(Scan *scan, Error *error);

// In scan_finish.c. Retrieves the phase, and makes the geometry that of the line integrals.
bool scan_finish(Scan *scan, Error *error);
// Instead, for a scan of one row: makes it a scan with that row for each of the centres.
bool scan_repeat_row(Scan *scan, const double *centers, int64_t count, Error *error);

// For scan.c. Sets the rows and starts, and gives the detector's rows that they need.
bool scan_choose_rows(Scan *scan, bool only_one, Range *needed, Error *error);
// Sets the fields and what the correction knows of them.
bool scan_average_fields(Scan *scan, const ScanInput *input, Range rows, Error *error);
