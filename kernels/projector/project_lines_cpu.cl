// Projection onto an upright detector on a CPU. The rays of a column cross the same two lines of
// voxels in each plane, at heights that are linear in the row. An item takes ROWS rows of COLUMNS
// columns of VIEWS views, which read nearly the same lines.

#include "device/common.cl"
#include "projector/ray_walk.cl"

#include "projector/resampling_cpu.cl"

typedef struct {
    Walk walk;   // of the first row
    float2 rise; // from one row to the next: in plane 0, and more for each plane
    int2 planes;
} Column;

INLINED Column column_of(const Rays *rays, const Tile *tile, int column, int row) {
    Column own = {walk_of(rays, tile, column, row)};
    const float u = tile->first_pixel.x + column;
    const float3 direction = ray_direction(rays, u, 0),
                 to = tile->corner.xyz - ray_origin(rays, u, 0);
    const int axis = nearest_axis(direction);
    const float growth = rays->origin.w / ALONG(axis, direction).x;
    const float2 planes = planes_within((float2)(0, own.walk.counts.x), own.walk.start.x,
                                        own.walk.slope.x, own.walk.counts.y + 1);
    own.rise = rays->up.z * (float2)(1 + growth * ALONG(axis, to).x, growth);
    own.planes = (int2)((int)planes.x, (int)planes.y);
    return own;
}

INLINED void add_plane(Floats *sums, int rows, global const float *volume, const Column *column,
                       int i) {
    const Walk *walk = &column->walk;
    const float2 at = walk->start + (float)i * walk->slope;
    const float slope = column->rise.x + i * column->rise.y, top = walk->counts.z + 1;
    if (i >= column->planes.x && i < column->planes.y && at.y < top && at.y + rows * slope > 0) {
        const float beside = within(at.x, 0, walk->counts.y + 1), right = beside - (int)beside;
        global const float *line =
            volume + (walk->first + i * walk->strides.x + (int)beside * walk->strides.y);
        add_resampled(sums, rows, line, line + walk->strides.y, (float2)(1 - right, right), at.y,
                      slope, top);
    }
}

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
project_rays(global float *restrict frames, Strides strides, global const float *restrict volume,
             global const Rays *restrict all_rays, Tile given, int adds) {
    const Tile tile = given;
    const uint item = get_global_id(0), view_groups = (tile.views + VIEWS - 1) / VIEWS,
               column_groups = (tile.pixels.x + COLUMNS - 1) / COLUMNS;
    const int3 first =
        (int3)(item % view_groups * VIEWS, item / view_groups % column_groups * COLUMNS,
               item / view_groups / column_groups * ROWS);
    const int3 count = min((int3)(tile.views, tile.pixels) - first, (int3)(VIEWS, COLUMNS, ROWS));
    Column columns[VIEWS * COLUMNS];
    Floats sums[VIEWS * COLUMNS][ROWS / WIDE];
    for (int k = 0; k < count.x * count.y; k++) {
        const Rays rays = all_rays[tile.first_view + first.x + k % count.x];
        columns[k] = column_of(&rays, &tile, first.y + k / count.x, first.z);
        for (int row = 0; row < count.z; row += WIDE) {
            sums[k][row / WIDE] = 0;
        }
    }
    for (int i = 0; i < max(tile.voxels.x, tile.voxels.y); i++) {
        for (int k = 0; k < count.x * count.y; k++) {
            add_plane(sums[k], count.z, volume, &columns[k], i);
        }
    }
    for (int view = 0; view < count.x; view++) {
        const Rays rays = all_rays[tile.first_view + first.x + view];
        for (int row = 0; row < count.z; row++) {
            for (int column = 0; column < count.y; column++) {
                const float2 pixel = tile.first_pixel + (float2)(first.y + column, first.z + row);
                global float *out =
                    frames + offset_of(strides, first.x + view, first.z + row, first.y + column);
                *out = (adds ? *out : 0) + ((float *)sums[column * count.x + view])[row] *
                                               step_length(ray_direction(&rays, pixel.x, pixel.y));
            }
        }
    }
}
