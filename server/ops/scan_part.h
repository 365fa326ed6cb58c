// Streaming some rows of a scan through its preparation.
#pragma once

#include "server/ops/scan.h"

typedef struct {
    Preparation preparation;
    Input
        inputs[MOST_SOURCES]; // the frames, the fields if there are any, and room for the op's own
    int input_count;
    Range views, rows; // of the scan's
    Range starts;      // of those rows in the inputs
    Buffer *only_row;
    CorrectionFaults *faults; // or NULL
} ScanPart;

ScanPart scan_part(Scan *scan, Range rows);
// Of the rows with these starts, whether or not the scan gives them.
ScanPart scan_part_at(Scan *scan, Range starts);
// A task whose output is the line integrals. One that does more with them can start from this.
SlabTask scan_part_task(ScanPart *part);
// Fills `out`, which is (view, row, column), with the rows of the slab's reach.
bool scan_part_prepare(const ScanPart *part, const Slab *slab, const Tensor *out, Error *error);
// The same rows, for a kernel that corrects as it reads. If there is more to do than that, it is
// all done here, into `spare`. Zero the pass before, and end it whether or not this succeeds.
bool scan_part_begin(const ScanPart *part, const Slab *slab, const Tensor *spare,
                     CorrectionPass *pass, Error *error);
int64_t scan_part_bytes(const ScanPart *part, int64_t rows);

// Some views and rows as float32 on the host, with the correction alone: each row is its first raw
// row, at the frames' width.
bool scan_read(Scan *scan, Range views, Range rows, void *values, Error *error);
// At most `count` rows that see the sample, judged by one view: spread out, or else `neighbours`.
bool scan_telling_rows(Scan *scan, int64_t count, bool neighbours, Range *rows, Error *error);
