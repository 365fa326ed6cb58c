#include "lib/geometry/geometry.h"

static void narrow_to_own_rows(const Geometry *geometry, const Box *voxels, Box *detector) {
    (void)geometry;
    detector->ranges[1] = voxels->ranges[0];
}

const Beam PARALLEL_BEAM = {true, narrow_to_own_rows};
const Beam SLICE_MATRIX = {true, narrow_to_own_rows};
const Beam VOLUME_MATRIX = {false, NULL};

Shape geometry_volume(const Geometry *geometry) {
    return (Shape){3, {geometry->nz, geometry->ny, geometry->nx}};
}

Box geometry_needs(const Geometry *geometry, const Box *voxels) {
    Box detector = box_all(&(Shape){3, {geometry->view_count, geometry->height, geometry->width}});
    if (geometry->beam->narrow) {
        geometry->beam->narrow(geometry, voxels, &detector);
    }
    return detector;
}

Range geometry_rows_for(const Geometry *geometry, Range slices) {
    const Box voxels = {3, {slices, range_of(0, geometry->ny), range_of(0, geometry->nx)}};
    return geometry_needs(geometry, &voxels).ranges[1];
}

bool geometry_is_slicewise(const Geometry *geometry) {
    return geometry->beam->is_slicewise;
}
