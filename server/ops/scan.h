// The scan parameters: what every op needs that works straight from raw projections.
#pragma once

#include "lib/prep/center.h"
#include "lib/prep/correction.h"
#include "server/ops/scan_input.h"

extern const Param SCAN_PARAMS[];

typedef struct {
    Call *call;
    Input frames; // (view, row, column), cut to `rows`
    Range rows;
    int64_t all_rows;
    int64_t volume_depth; // the slices that a user's matrix makes of all rows at once; else 0
    bool is_planar, angles_assumed;
    Geometry geometry; // without a size; with centres after scan_settle_centers
    Correction correction;
    CorrectionFaults faults;
} Scan;

// Opens the inputs and averages the flats and darks. Close the scan whether or not it succeeds.
bool scan_open(Call *call, Scan *scan, Error *error);
void scan_close(Scan *scan);

// Some corrected views and rows, as float32 (view, row, column) on the host.
bool scan_read(const Scan *scan, Range views, Range rows, void *values, Error *error);
// After all of the scan was corrected: warns of the faults, or fails if no sample was usable.
bool scan_report_faults(const Scan *scan, Error *error);

// In scan_center.c.
bool scan_find_center(Scan *scan, CenterEstimate *estimate, Error *error);
// As the `center` parameter says, or by its default.
bool scan_settle_centers(Scan *scan, Error *error);
