// How a vertical line of voxels sees an upright detector. All its voxels see the same columns with
// the same weights, and their row is linear in z. The views stand.

#include "projector/rays.cl"

typedef struct {
    int line;         // where the column starts
    float weight;     // for FDK, the share of the next column; otherwise that of this one
    float row, slope; // of the tile's first voxel, with the border; and for each voxel more
} LinePlan;

INLINED int line_at(const Tile *tile, int view, int column) {
    return (view * (tile->pixels.x + BORDER_LINES) + column + 1) * tile->pitch;
}

INLINED float3 foot_of(const Tile *tile, int x, int y) {
    return tile->corner.xyz + (float3)(x, y, 0);
}

// FDK interpolates bilinearly. Its weight is the square of the zoom, and the slope is proportional
// to the zoom.
INLINED LinePlan plan_fdk(const Rays *rays, const Tile *tile, int view, int x, int y) {
    const float3 foot = foot_of(tile, x, y);
    const float zoom = 1 / apply_row(rays->to_depth, foot);
    const float column =
        within(zoom * apply_row(rays->to_u, foot) - tile->first_pixel.x + 1, 0, tile->pixels.x + 1);
    const LinePlan plan = {line_at(tile, view, (int)column - 1), column - (int)column,
                           zoom * apply_row(rays->to_v, foot) - tile->first_pixel.y + BORDER,
                           zoom * rays->to_v.z * tile->corner.w};
    return plan;
}

// The transpose of Joseph's projector takes at most `taps` columns. This is the first of them.
INLINED int first_tap(const Rays *rays, const Tile *tile, int x, int y, int taps) {
    const float3 foot = foot_of(tile, x, y);
    const float column =
        apply_row(rays->to_u, foot) / apply_row(rays->to_depth, foot) - tile->first_pixel.x;
    return (int)(within(column - 0.5f * taps, -taps - 1, tile->pixels.x) + (taps + 2)) - taps - 1;
}

// A voxel weighs the column's rows by a tent, which reaches as far to each side as the slope.
INLINED LinePlan plan_tap(const Rays *rays, const Tile *tile, int view, int x, int y, int column) {
    const float u = tile->first_pixel.x + column;
    const float3 direction = ray_direction(rays, u, 0),
                 to = foot_of(tile, x, y) - ray_origin(rays, u, 0);
    const bool along_x = magnitude(direction.x) >= magnitude(direction.y);
    const float t = (along_x ? to.x : to.y) / (along_x ? direction.x : direction.y);
    const float miss = along_x ? to.y - t * direction.y : to.x - t * direction.x;
    const float slope = 1 / (rays->up.z * (1 + t * rays->origin.w));
    const LinePlan plan = {line_at(tile, view, column),
                           (uint)column < tile->pixels.x && slope > 0 ? 1 - magnitude(miss) : 0,
                           (to.z - t * direction.z) * slope - tile->first_pixel.y + BORDER, slope};
    return plan;
}

// The weighted rows for one voxel, with a tent of any width.
INLINED float sum_under_tent(global const float *line, int rows, float row, float reach) {
    const float end = within(row + reach, 0, rows + BORDER);
    float sum = 0;
    for (int k = (int)within(row - reach + 1, BORDER, rows + BORDER); k < end; k++) {
        sum += (1 - magnitude(k - row) / reach) * line[k];
    }
    return sum;
}

INLINED bool is_masked(const Tile *tile, int x, int y, int side_x, int side_y) {
    const float across = within(0, tile->corner.x + x, tile->corner.x + x + side_x - 1);
    const float down = within(0, tile->corner.y + y, tile->corner.y + y + side_y - 1);
    return across * across + down * down > tile->radius * tile->radius;
}
