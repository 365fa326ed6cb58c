// Which of the detector's rows a scan gives, and which raw rows it needs for that.
#pragma once

#include "lib/prep/preparation.h"
#include "lib/scan/spec.h"

// A row that is given may be made of several raw rows. Its start is the first of those.
typedef struct {
    int64_t all;        // the detector's rows
    Range of_volume;    // the starts of the whole volume's rows, on the detector
    Range slices;       // the volume's slices that the job makes
    Range given;        // the starts of those slices' rows, on the detector
    Range needed;       // the raw rows that must be read
    Range starts;       // the starts of the given rows, among the needed ones
    Range phase_starts; // `starts` with the neighbouring rows, if the phase is retrieved
    int64_t sweep_row;
    bool is_reversed; // The user takes the rows from the last to the first.
} ScanRows;

// Sets the members up to `given`. A bin is no higher than the rows allow, so this may lower the
// binning of rows. A sweep with rays keeps all rows.
bool scan_rows_choose(const ScanSpec *spec, bool has_rays, int64_t all, Binning *binning,
                      ScanRows *chosen, Error *error);
// Sets the rest. `phase_length` is Paganin's length in raw rows.
void scan_rows_widen(const ScanSpec *spec, double phase_length, const Preparation *preparation,
                     ScanRows *chosen);
