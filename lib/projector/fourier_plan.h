// The sizes and tables of the Fourier projector, which depend on the geometry alone.
#pragma once

#include "lib/projector/kind.h"

#define WINDOW_CELLS 7    // the side of the square of cells that one sample touches
#define FOURIER_REACH 0.7 // the highest frequency that is kept, in cycles a column
#define FOURIER_MARGIN 32 // A column affects only the pixels that lie within so many columns.

// One of the three axes that are transformed.
typedef struct {
    int64_t length;
    // The points of a sub-line in each sweep (kernels/projector/fft_sweep.cl). The first is 1 if a
    // single sweep does.
    int64_t points[2];
    int64_t roots, places[2], taper; // These are places in the tables, counted in floats.
} FourierAxis;

typedef struct {
    FourierAxis detector, x, y;
    Range columns;                         // Only these columns of the detector see the slices.
    int64_t sample_count;                  // of a view, from frequency 0 up
    int bin_shift;                         // See kernels/projector/gridding.cl.
    int64_t views, firsts, phases, floats; // These are places in the tables, and their size.
} FourierPlan;

FourierPlan fourier_plan(const Device *device, const Geometry *geometry,
                         const ProjectorChoice *choice);
// The compiler's options that describe the window.
ShortText fourier_window_options(void);

// The tables on the device. After buffer_free they serve later jobs, until their memory is needed.
Buffer *fourier_tables(Device *device, const FourierPlan *plan, const Geometry *geometry,
                       bool plain_linear, Error *error);
// For each slice, the turn of the phase that its centre causes from one frequency to the next.
Buffer *fourier_centers(Device *device, const FourierPlan *plan, const double *centers,
                        Packing packing, Error *error);
