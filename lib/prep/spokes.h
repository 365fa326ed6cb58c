// A slice as its radii see it. A spoke is the line through the axis that some neighbouring views
// see side on, so its places are the detector's columns, and a stripe in those views shows at its
// own column. Along a spoke the slope of most samples is nearly everywhere zero, and a ring's is
// not.
#pragma once

#include "lib/device/workspace.h"
#include "lib/prep/view_filter.h"

#define RING_ORDERS 3  // A stripe may change over the scan as a polynomial with so many terms.
#define RING_BLUR 0.75 // of the slice, in columns

// Mirrors kernels/prep/spokes.cl.
typedef struct {
    cl_int first_view, end_view;   // in the order of their angles
    cl_int first_spoke, end_spoke; // the half turn that is backprojected onto it
    cl_float cosine, sine, width;  // of its angle; the width is in radians
} Spoke;

typedef struct {
    int64_t count, half_turn; // `half_turn` spokes make one
    Spoke *list;
    int64_t all_views, view_count; // The count is without the skipped views.
    cl_int *order, *ranks;         // the view at each rank, and the rank of each view
} Spokes;

// free() the result's `list`, which holds the rest too.
bool spokes_lay_out(Spokes *spokes, const double *angles, const bool *is_skipped, int64_t views,
                    Error *error);

// What the spokes show between one binned column and the next. Mirrors fit_circles.
typedef struct {
    cl_float slopes[RING_ORDERS];
    cl_float spoke_variance, batch_variance; // of the first
    cl_float level;                          // the column's mean line integral
    cl_float spread;                         // the mean square of all spokes about the fit
    cl_float slow_spread;                    // the same of the batches' means
} Circle;

// For spokes_measure, at this binned width.
ViewFilter *spokes_filter_new(Device *device, int64_t width, Error *error);
// `scan` is (view, row, column). `centers` has one for each row, in binned columns. `circles` is
// (row, binned column).
bool spokes_measure(const Spokes *spokes, const ViewFilter *filter, const Tensor *scan, int64_t bin,
                    const double *centers, Circle *circles, Error *error);
// `stripes` are (row, binned column).
bool spokes_subtract(const Spokes *spokes, const Tensor *scan, int64_t bin,
                     const cl_float4 *stripes, Error *error);
int64_t spokes_bytes(const Device *device, const Spokes *spokes, int64_t rows, int64_t width);
// The filter's response to one column, at the whole distances from 0 to `count` - 1.
void spokes_filter_taps(double *taps, int64_t count);
