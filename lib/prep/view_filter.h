// Filters every view of an interleaved sinogram along the detector.
#pragma once

#include "lib/geometry/geometry.h"
#include "lib/linop/interleave.h"
#include "lib/prep/correction.h"

typedef struct ViewFilter ViewFilter;

typedef struct {
    const double *response; // real, at the view_filter_length / 2 + 1 frequencies from zero up
    const double *weights;  // a factor for each view, or NULL
    bool extend_edges;      // pad with the edge values rather than zeros
    // NULL, or a value d for each of packing_planes. The response r then becomes r / (r + d).
    const double *dampings;
} ViewFilterDesign;

// The padded length: at least twice the width, so that the ends do not meet.
int64_t view_filter_length(int64_t width);
int64_t view_filter_bytes(const Device *device, const Geometry *geometry, Packing packing);
ViewFilter *view_filter_new(Device *device, const Geometry *geometry, Packing packing,
                            const ViewFilterDesign *design, Error *error);
// Filters the sinogram in place. If `frames` is not NULL, it fills the sinogram from the frames,
// and corrects them on the way.
bool view_filter_apply(const ViewFilter *filter, Buffer *sinogram, const CorrectionPass *frames,
                       Error *error);
// Filters so many plain lines in place, by a filter for one slice that has no weights.
bool view_filter_lines(const ViewFilter *filter, Buffer *lines, int64_t count, Error *error);
void view_filter_free(ViewFilter *filter);
