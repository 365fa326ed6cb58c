// What the solvers of total variation do differently for a geometry with rays.
#pragma once

#include "lib/linop/vectors.h"
#include "lib/prep/view_filter.h"
#include "lib/recon/slab.h"

// Whether FDK can give a first estimate.
bool ray_has_start(const Geometry *geometry);
// Fills the slab's slices with that estimate, or else with zeros.
bool ray_start(const ReconSlab *slab, HeldOut held, Error *error);
int64_t ray_start_bytes(const Device *device, const Geometry *geometry);

// Filters each row in place, and zeroes the views that are held out.
bool ray_filter_frames(const ViewFilter *filter, Buffer *frames, Space range, HeldOut held,
                       Error *error);

// The rows near the plane of a circular orbit, and the slices that they see. They are a small
// problem of their own, in which the weight can be searched for.
typedef struct {
    ReconSlab slab; // It has no buffers if the scan has no such band, or the sample is not in it.
    ViewRays *rays;
} RayBand;

// Release the band even if this fails.
bool ray_band_take(RayBand *band, const ReconSlab *whole, Error *error);
void ray_band_release(RayBand *band);
