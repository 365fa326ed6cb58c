#include "lib/geometry/beam.h"

#include "lib/base/sorting.h"
#include "lib/geometry/rays.h"

#include <inttypes.h>

#define DEGREE (M_PI / 180)
#define MOST_PIXELS_IN_A_VOXEL 64 // along a side, and the inverse is the fewest

bool cone_check(Cone cone, Error *error) {
    const char *missing = !(cone.source_axis_mm > 0)       ? "source_axis_mm"
                          : !(cone.source_detector_mm > 0) ? "source_detector_mm"
                          : !(cone.pixel_mm > 0)           ? "pixel_mm"
                                                           : NULL;
    if (missing) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "cone",
                       "\"cone\" needs \"%s\", and the input does not state it.", missing);
    }
    return cone.source_detector_mm >= cone.source_axis_mm ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "cone",
                   "\"source_detector_mm\" (%g) is less than \"source_axis_mm\" (%g), which puts "
                   "the detector before the axis. Are the two swapped? Both count from the source.",
                   cone.source_detector_mm, cone.source_axis_mm);
}

// In voxels, for a pixel before binning.
static double raw_pitch(const BeamSetup *beam) {
    const double pixel_um = is_cone(beam->cone) ? cone_pixel_um(beam->cone) : beam->pixel_um;
    return beam->voxel_um > 0 ? pixel_um / beam->voxel_um : 1 / (double)beam->bin_columns;
}

Orbit beam_orbit(const BeamSetup *beam, const double *angles, int64_t count) {
    const double rows = (double)beam->bin_rows;
    const double columns = (double)beam->bin_columns;
    const double pitch = raw_pitch(beam);
    const double per_mm = is_cone(beam->cone) ? 1000 * pitch / cone_pixel_um(beam->cone) : 0;
    const Span span = span_of(angles, count);
    return (Orbit){.spread = per_mm > 0 ? 1 / (beam->cone.source_axis_mm * per_mm) : 0,
                   .rise = beam->cone.rise_mm * per_mm / (2 * M_PI),
                   .middle_angle = (span.least + span.most) / 2,
                   .center = (beam->center - (columns - 1) / 2) / columns,
                   .center_row = (beam->center_row - (rows - 1) / 2) / rows,
                   .column_pitch = pitch * columns,
                   .row_pitch = pitch * rows * beam->row_pitch,
                   .tilt = beam->tilt_deg * DEGREE,
                   .lean = beam->laminography_deg * DEGREE};
}

static bool aim_by_vectors(const BeamSetup *beam, Geometry *geometry, ViewRays *rays,
                           Error *error) {
    for (int64_t i = 0; i < geometry->view_count; i++) {
        ViewRays view;
        if (!view_rays_of_vectors(beam->vectors + i * VECTOR_NUMBERS, &view)) {
            return FAIL_AT(error, ERROR_INVALID_VALUE, "vectors",
                           "View %" PRId64
                           " (from 0) has no detector that faces the source across the volume's "
                           "middle. A row of \"vectors\" is the source, the detector's middle, the "
                           "step to the next column and the step to the next row.",
                           i);
        }
        view = view_rays_moved(&view, -beam->spare_columns / 2, -beam->spare_rows / 2, 0);
        view.across = vector_scaled(view.across, (double)beam->bin_columns);
        view.up = vector_scaled(view.up, (double)beam->bin_rows);
        view_rays_finish(&view);
        rays[i] = view;
    }
    geometry->beam = &RAY_BEAM;
    geometry->rays = rays;
    return true;
}

static bool check_pitches(const Geometry *geometry, Error *error) {
    for (int64_t i = 0; i < 2 * geometry->view_count; i++) {
        const double pitch =
            vector_length(i % 2 ? geometry->rays[i / 2].up : geometry->rays[i / 2].across);
        if (!(fmax(pitch, 1 / pitch) <= MOST_PIXELS_IN_A_VOXEL)) {
            return FAIL_AT(error, ERROR_INVALID_VALUE,
                           geometry->has_orbit ? "voxel_size_um" : "vectors",
                           "A pixel would be %.3g voxels wide at the axis, and the two may differ "
                           "by a factor of %d at most. Check the units.",
                           pitch, MOST_PIXELS_IN_A_VOXEL);
        }
    }
    return true;
}

int64_t beam_usual_depth(const Orbit *orbit, const double *angles, int64_t count, int64_t height) {
    const Span span = span_of(angles, count);
    return height + llround(fmin(fabs(orbit->rise) * (span.most - span.least), LONGEST_SIDE));
}

bool beam_aim(const BeamSetup *beam, Geometry *geometry, ViewRays *rays, double *angles,
              Error *error) {
    if (beam->vectors) {
        geometry->nz = geometry->nz ? geometry->nz : geometry->height;
        return aim_by_vectors(beam, geometry, rays, error) && check_pitches(geometry, error);
    }
    if (isnan(raw_pitch(beam))) {
        return FAIL_AT(
            error, ERROR_INVALID_VALUE, "voxel_size_um",
            "\"voxel_size_um\" needs the size of a pixel, from \"cone\" or \"pixel_size_um\".");
    }
    for (int64_t view = 0; view < geometry->view_count; view++) {
        angles[view] = beam->direction * geometry->angles[view];
    }
    geometry->angles = angles;
    geometry->orbit = beam_orbit(beam, angles, geometry->view_count);
    geometry->has_orbit = true;
    const int64_t depth =
        beam_usual_depth(&geometry->orbit, angles, geometry->view_count, geometry->height);
    if (depth > LONGEST_SIDE) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "cone",
                       "The source would travel farther than the %d slices that a volume may have. "
                       "Check \"rise_mm\" and the angles.",
                       LONGEST_SIDE);
    }
    geometry->nz = geometry->nz ? geometry->nz : depth;
    rays_follow_orbit(geometry, rays);
    return check_pitches(geometry, error);
}

bool beam_check_volume(const Geometry *geometry, Error *error) {
    if (rays_clear_the_source(geometry)) {
        return true;
    }
    const double corner = hypot((double)geometry->nx, (double)geometry->ny) / 2;
    return geometry->has_orbit
               ? FAIL_AT(error, ERROR_INVALID_VALUE, "cone",
                         "The source is inside the volume, or nearly so: it is %.4g voxels from "
                         "the axis, and the corners of a slice are %.4g. Check \"source_axis_mm\" "
                         "and \"pixel_mm\", or lower \"size\" or \"depth\".",
                         1 / geometry->orbit.spread, corner)
               : FAIL_AT(error, ERROR_INVALID_VALUE, "vectors",
                         "The source is inside the volume in some view, or nearly so. \"vectors\" "
                         "are in voxels from the volume's middle, and the corners of a slice are "
                         "%.4g from the axis.",
                         corner);
}
