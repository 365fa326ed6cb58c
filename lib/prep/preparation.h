// The steps from a slab of raw frames to line integrals, in their order: the correction, zingers,
// binning, the logarithm, stripes, beam hardening, the alignment, and joining the halves of a half
// acquisition.
#pragma once

#include "lib/prep/alignment.h"
#include "lib/prep/correction.h"
#include "lib/prep/hardening.h"
#include "lib/prep/stitch.h"
#include "lib/prep/stripes.h"

typedef struct {
    int64_t rows, columns; // the detector's rows and columns in one pixel
    // A sample that exceeds the median of its 3 x 3 by this much transmission becomes that median.
    // 0 for none.
    double zingers;
} Binning;

#define NO_BINNING ((Binning){1, 1, 0})

// With only the sizes and NO_BINNING set, a preparation just converts samples to finite float32.
typedef struct {
    int64_t view_count, width; // of the raw frames
    Correction correction;
    Binning binning;
    Stripes stripes;
    Hardening hardening;
    Alignment alignment;
    Stitch stitch;
} Preparation;

// Whether the samples are transmission at some stage, and not line integrals from the start.
bool preparation_has_transmission(const Preparation *preparation);
// Whether each row comes from one raw row alone.
bool preparation_keeps_rows(const Preparation *preparation);
// Whether the correction is its only step.
bool preparation_only_corrects(const Preparation *preparation);
// The extra raw rows that are needed on each side of the binned rows.
int64_t preparation_margin(const Preparation *preparation);

// The raw rows, out of `all`, that are needed for the binned rows that begin at `starts`.
Range preparation_raw_rows(const Preparation *preparation, Range starts, int64_t all);
// The shape of the output.
Shape preparation_shape(const Preparation *preparation, int64_t rows);

// Where the rows of the output are.
typedef struct {
    Range in_slab;      // the first raw row of each
    Range in_scan;      // as the stitch counts them
    int64_t slab_start; // the slab's first raw row, among those that the scan reads
} PreparedRows;

// `out` is float32 (view, row, column) with any strides.
bool preparation_apply(const Preparation *preparation, const Tensor *out, const RawSlab *raw,
                       PreparedRows rows, Error *error);
int64_t preparation_bytes(const Preparation *preparation, int64_t rows, int64_t raw_rows);
