// Streaming some rows of a scan through its preparation.
#pragma once

#include "lib/scan/scan.h"

typedef struct {
    Preparation preparation;
    Source frames, fields;
    Range views, rows;        // of the scan's
    Range starts;             // of those rows in the sources
    int64_t first_raw;        // where the sources start among the rows that the scan reads
    CorrectionFaults *faults; // This may be NULL.
} ScanPart;

// The sinograms that a pass reads if it is added now: the raw ones, or an earlier pass's result.
const Sinograms *scan_sinograms(const Scan *scan);
// The rows with these starts.
ScanPart scan_part_of(const Sinograms *from, Range starts);
// Some of the rows of line integrals that the scan gives.
ScanPart scan_part(Scan *scan, Range rows);
// The raw rows with these starts, prepared but not stitched.
ScanPart scan_raw_part(Scan *scan, Range starts);
// Some views and rows with the correction alone. Each row is its first raw row, and `bin` columns
// make a pixel.
ScanPart scan_sample_part(const Sinograms *from, Range views, Range rows, int64_t bin);

// Gives the pass the part's sources, and a task whose output is the line integrals.
void scan_part_stream(ScanPart *part, Pass *pass);
// Fills `out`, which is (view, row, column), with the rows of the slab's reach.
bool scan_part_prepare(const ScanPart *part, const Slab *slab, const Tensor *out, Error *error);
// The same rows, for a kernel that corrects as it reads. If there is more to do than correcting,
// all of it is done here, into `spare`. Zero `pass` before, and end it whether or not this
// succeeds.
bool scan_part_begin(const ScanPart *part, const Slab *slab, const Tensor *spare,
                     CorrectionPass *pass, Error *error);
int64_t scan_part_bytes(const ScanPart *part, int64_t rows);

// The next two are for a part whose steps take each view by itself; see scan_plan_by_views.

// The rows of the sources that some of the part's rows need.
Range scan_part_raw_rows(const ScanPart *part, Range rows);
// Fills `out` with some rows of some views. The inputs hold just those views, and the raw rows for
// them. Faults count from the row `counted` on.
bool scan_part_prepare_tile(const ScanPart *part, const Tensor inputs[2], Range views, Range rows,
                            int64_t counted, const Tensor *out, Error *error);
