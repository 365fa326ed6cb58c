// The flats and darks of a scan, as given or as found in its file, and when they were taken.
#pragma once

#include "server/ops/scan_input.h"

typedef struct {
    // (frame, row, column), cut like the scan's own frames. `field` is NULL where there are none.
    Input flats, darks;
    const double *flat_times, *view_times; // as in lib/prep/fields.h; NULL without flats
} FieldInput;

bool field_input_open(Call *call, const ScanInput *scan, FieldInput *fields, Error *error);
