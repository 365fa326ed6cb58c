// Test objects, and simulated raw scans of them (see kernels/sim/simulate.cl).
#pragma once

#include "lib/device/tensor.h"
#include "lib/geometry/geometry.h"

typedef enum { PHANTOM_SHEPP_LOGAN, PHANTOM_DISC } PhantomKind;
// In the order of PhantomKind, and ended by NULL.
extern const char *const PHANTOM_NAMES[];

typedef struct {
    PhantomKind kind;
    int64_t slices; // of the whole volume
    double noise;   // standard deviation
    uint64_t seed;
} Phantom;

// Fills float32 (slice, y, x) with the slices from `first` on.
bool phantom_render(const Phantom *phantom, const Tensor *out, int64_t first, Error *error);

typedef enum { FRAMES_PROJECTIONS, FRAMES_FLATS, FRAMES_DARKS } FrameKind;

// The object is the phantom that fills the geometry's volume.
typedef struct {
    PhantomKind kind;
    Geometry geometry; // with one centre, or with rays
    double noise;      // standard deviation of the open beam, as a fraction of it
    double stripes;    // standard deviation of the faulty columns' gain
    uint64_t seed;
} SimulatedScan;

// Fills uint16 (frame, row, column) with the frames from `first` on.
bool simulate_frames(const SimulatedScan *scan, FrameKind frames, const Tensor *out, int64_t first,
                     Error *error);
// The attenuation per pixel that a phantom value of 1 has in a scan of this width.
double simulated_attenuation(PhantomKind kind, int64_t width);
