// A beam as users describe it, and the geometry that follows from that.
#pragma once

#include "lib/array/description.h"
#include "lib/base/error.h"
#include "lib/geometry/geometry.h"

#define MOST_LAMINOGRAPHY_DEG 85

// Rows and columns count before binning.
typedef struct {
    Cone cone; // all zeros for parallel rays
    double center, center_row;
    double tilt_deg, laminography_deg;
    int direction;    // a factor on the angles
    double pixel_um;  // at the axis, or NAN
    double row_pitch; // in columns
    double voxel_um;  // 0 for a binned pixel
    int64_t bin_rows, bin_columns;
    const double *vectors;            // These stand for all of the above but the bins; or NULL.
    double spare_rows, spare_columns; // Binning leaves so many out at the far ends.
} BeamSetup;

static inline double cone_magnification(Cone cone) {
    return is_cone(cone) ? cone.source_detector_mm / cone.source_axis_mm : 1;
}

// A detector pixel as it is seen at the axis.
static inline double cone_pixel_um(Cone cone) {
    return 1000 * cone.pixel_mm / cone_magnification(cone);
}

// Fails unless the cone is whole and possible.
bool cone_check(Cone cone, Error *error);

// Gives the geometry its rays and its orbit, and directs its angles. It must have its sizes, but an
// `nz` of 0 becomes the usual depth. `rays` and `angles` have room for each view.
bool beam_aim(const BeamSetup *beam, Geometry *geometry, ViewRays *rays, double *angles,
              Error *error);
// The orbit alone, for angles that are directed already.
Orbit beam_orbit(const BeamSetup *beam, const double *angles, int64_t count);
// The detector's rows, plus the travel of a helix.
int64_t beam_usual_depth(const Orbit *orbit, const double *angles, int64_t count, int64_t height);
// Fails if the source comes into the volume.
bool beam_check_volume(const Geometry *geometry, Error *error);
