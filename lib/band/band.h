// A band is some binned rows of all of a scan's views, which is small enough to reconstruct many
// times. Its projector works between plain frames and a plain volume, whatever the beam.
#pragma once

#include "lib/center/frame_sample.h"
#include "lib/projector/projector.h"

typedef struct {
    FrameSample frames; // The angles are directed, and the orbit has the centre and the tilt.
    bool has_rays;
    bool is_truncated; // The sample reaches past the farther edge of the detector.
    double depth;      // of laminography's volume, in widths of the frames
    bool is_wider;     // The volume reaches farther past the detector, for a second opinion.
} Band;

// From the axis to the farther edge of the frames, in columns.
double band_reach(const Band *band);
// How much the farther edge of the frames changes as the sample turns, apart from the noise. It is
// a root mean square.
double band_edge_change(const Band *band);

// The volume is zero outside a cylinder, which holds all that the views see. The frames count as
// upright, whatever the band's tilt.
typedef struct {
    // Projects, multiplies by `trust` and filters by the root of a ramp, so that least squares
    // converge in few steps.
    Linop weighted;
    const Buffer *trust; // as large as the frames, or NULL; the caller's
    Geometry geometry;
    Shape volume, frames;
    Linop *linop;
    Buffer *packed_volume, *packed_frames;
    Buffer *spare; // After the adjoint, it holds the weighted frames that were backprojected.
    void *tables;  // of the geometry
    struct ViewFilter *filter;
} BandProjector;

// Close the projector even if this fails.
bool band_projector_open(BandProjector *self, Device *device, const Band *band,
                         const Monitor *monitor, Error *error);
void band_projector_close(BandProjector *self);
// Without the weights.
bool band_project(const BandProjector *self, Buffer *frames, const Buffer *volume, Error *error);
bool band_backproject(const BandProjector *self, Buffer *volume, const Buffer *frames,
                      Error *error);
// The weights alone.
bool band_weigh(const BandProjector *self, Buffer *frames, Error *error);
bool band_filter(const BandProjector *self, Buffer *frames, Error *error);
