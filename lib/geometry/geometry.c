#include "lib/geometry/geometry.h"

static void narrow_to_own_rows(const Geometry *geometry, const Box *voxels, Box *detector) {
    (void)geometry;
    detector->ranges[1] = voxels->ranges[0];
}

static const struct {
    bool is_slicewise;
    // Narrows the whole detector to the part that sees the voxels. NULL leaves all of it.
    void (*narrow)(const Geometry *geometry, const Box *voxels, Box *detector);
} BEAMS[] = {
    [BEAM_PARALLEL] = {true, narrow_to_own_rows},
    [BEAM_SLICE_MATRIX] = {true, narrow_to_own_rows},
    [BEAM_VOLUME_MATRIX] = {false, NULL},
};

Shape geometry_volume(const Geometry *geometry) {
    return (Shape){3, {geometry->nz, geometry->ny, geometry->nx}};
}

Box geometry_needs(const Geometry *geometry, const Box *voxels) {
    Box detector = box_all(&(Shape){3, {geometry->view_count, geometry->height, geometry->width}});
    if (BEAMS[geometry->beam].narrow) {
        BEAMS[geometry->beam].narrow(geometry, voxels, &detector);
    }
    return detector;
}

Range geometry_rows_for(const Geometry *geometry, Range slices) {
    const Box voxels = {3, {slices, range_of(0, geometry->ny), range_of(0, geometry->nx)}};
    return geometry_needs(geometry, &voxels).ranges[1];
}

bool geometry_is_slicewise(const Geometry *geometry) {
    return BEAMS[geometry->beam].is_slicewise;
}
