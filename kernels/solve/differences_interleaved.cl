// Differences between neighbours in an interleaved array. The axes are x, y and the slices.

#include "solve/parts.cl"

typedef struct {
    long index, count; // `count` parts make one component
    int x, y, part, plane;
    int4 size;  // nx, ny, nz
    Part slice; // the number of each lane's slice
} Site;

inline Site site_of(Item at, int4 size, Lines lines) {
    const int pixel = at.in_plane / PARTS;
#if LANES == 16
    const Part slice = 4 * at.slices + (float4)(0, 1, 2, 3);
#else
    const Part slice = at.slices;
#endif
    Site site = {at.index,
                 (long)lines.items * lines.held,
                 pixel % size.x,
                 pixel / size.x,
                 at.in_plane % PARTS,
                 lines.items,
                 size,
                 slice};
    return site;
}

// `value` where the site is not the last along the axis, and otherwise zero.
inline Part unless_last(Part value, Site at, int axis) {
    if (axis == 2) {
        return at.slice < (float)(at.size.z - 1) ? value : 0;
    }
    return (axis == 0 ? at.x < at.size.x - 1 : at.y < at.size.y - 1) ? value : 0;
}

inline Part next_slices(global const Part *field, Site at) {
#if LANES == 16
    const long after = at.index + (at.part < 3 ? 1 : at.plane - 3);
    return (float4)(field[at.index].s123,
                    after < at.count ? ((global const float *)field)[4 * after] : 0);
#else
    return at.index + at.plane < at.count ? field[at.index + at.plane] : 0;
#endif
}

inline Part previous_slices(global const Part *field, Site at) {
#if LANES == 16
    const long before = at.index - (at.part > 0 ? 1 : at.plane - 3);
    return (float4)(before >= 0 ? ((global const float *)field)[4 * before + 3] : 0,
                    field[at.index].s012);
#else
    return at.index >= at.plane ? field[at.index - at.plane] : 0;
#endif
}

inline Part forward(global const Part *field, Site at, int axis) {
    const int step =
        axis == 0 ? (at.x < at.size.x - 1) * PARTS : (at.y < at.size.y - 1) * at.size.x * PARTS;
    return unless_last(
        (axis == 2 ? next_slices(field, at) : field[at.index + step]) - field[at.index], at, axis);
}

// The negative transpose of `forward`.
inline Part backward(global const Part *field, Site at, int axis) {
    const Part here = unless_last(field[at.index], at, axis);
    if (axis == 2) {
        return here - (at.slice < (float)at.size.z ? previous_slices(field, at) : 0);
    }
    return here - ((axis == 0 ? at.x : at.y) > 0
                       ? field[at.index - (axis == 0 ? 1 : at.size.x) * PARTS]
                       : 0);
}
