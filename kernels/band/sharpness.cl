// How sharp the slices of a band are.
#include "device/common.cl"

#define INNER 0.6f // of the radius

// The root of the gradient's length within each slice, so the sum of the squares is the total
// variation. It fades out towards `radius`, where the detector's edges leave their marks.
LINES_KERNEL root_of_steepness(global float *restrict roots, global const float *restrict volume,
                               int side, float radius, int first_slice) {
    const Place at = place_in_lines(side);
    if (at.x >= side) {
        return;
    }
    const long i = (long)at.line * side + at.x;
    volume += (long)first_slice * side * side;
    const float away =
        length((float2)(at.x, at.line % side) - 0.5f * (side - 1)) / fmin(radius, 0.5f * side - 2);
    roots[i] = away < 1 ? sqrt((1 - smoothstep(INNER, 1, away)) *
                               hypot(volume[i + 1] - volume[i], volume[i + side] - volume[i]))
                        : 0;
}
