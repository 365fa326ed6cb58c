// Backprojection from an upright detector on a CPU: FDK's if TAPS is 0, and otherwise the transpose
// of Joseph's projector. An item takes SIDE x SIDE vertical lines of DEPTH voxels.

#include "projector/line_plans.cl"

#include "projector/resampling_cpu.cl"

#if TAPS == 0
INLINED void add_view(Floats *sums, int z, int count, global const float *views, const Rays *rays,
                      const Tile *tile, int view, int x, int y) {
    const LinePlan plan = plan_fdk(rays, tile, view, x, y);
    add_resampled(sums, count, views + plan.line, views + plan.line + tile->pitch,
                  plan.slope * plan.slope * (float2)(1 - plan.weight, plan.weight),
                  plan.row + z * plan.slope, plan.slope, tile->pixels.y + BORDER + 1);
}
#else
INLINED Floats positive(Floats values) {
    return values > 0 ? values : 0;
}

// A tent that reaches at most one and a half rows covers three.
INLINED void add_tents(Floats *sums, int count, global const float *line, LinePlan plan,
                       float top) {
    const float fall = plan.weight / plan.slope;
    for (int k = 0; k < count; k += WIDE) {
        Floats fractions;
        const Ints whole = split_positions(plan.row - 0.5f, plan.slope, k, top, &fractions),
                   indices = whole - whole.s0;
        global const Unaligned *from = (global const Unaligned *)(line + whole.s0);
        const Floats first = from[0], second = from[1], rest = fall * (fractions - 0.5f);
        sums[k / WIDE] +=
            positive(plan.weight - fall - rest) * PICK(first, second, indices) +
            positive(plan.weight - (rest > 0 ? rest : -rest)) * PICK(first, second, indices + 1) +
            positive(plan.weight - fall + rest) * PICK(first, second, indices + 2);
    }
}

INLINED void add_view(Floats *sums, int z, int count, global const float *views, const Rays *rays,
                      const Tile *tile, int view, int x, int y) {
    const int first = first_tap(rays, tile, x, y, TAPS);
    for (int column = first; column < first + TAPS; column++) {
        LinePlan plan = plan_tap(rays, tile, view, x, y, column);
        plan.row += z * plan.slope;
        if (!(plan.weight > 0)) {
            continue;
        }
        if (plan.slope <= 1.5f) {
            add_tents(sums, count, views + plan.line, plan, tile->pixels.y + BORDER + 1);
            continue;
        }
        for (int k = 0; k < count; k++) {
            ((float *)sums)[k] +=
                plan.weight * sum_under_tent(views + plan.line, tile->pixels.y,
                                             plan.row + k * plan.slope, plan.slope);
        }
    }
}
#endif

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
backproject_lines(global float *restrict volume, long first_voxel,
                  global const float *restrict views, global const Rays *restrict all_rays,
                  Tile given, float gain) {
    const Tile tile = given;
    const uint item = get_global_id(0), across = (tile.voxels.x + SIDE - 1) / SIDE,
               down = (tile.voxels.y + SIDE - 1) / SIDE;
    const int left = item % across * SIDE, back = item / across % down * SIDE,
              z = item / across / down * DEPTH;
    const int3 count = min(tile.voxels.xyz - (int3)(left, back, z), (int3)(SIDE, SIDE, DEPTH));
    if (is_masked(&tile, left, back, SIDE, SIDE)) {
        return;
    }
    Floats sums[SIDE][SIDE][DEPTH / WIDE];
    for (int i = 0; i < SIDE * SIDE; i++) {
        for (int k = 0; k < count.z; k += WIDE) {
            sums[i / SIDE][i % SIDE][k / WIDE] = 0;
        }
    }
    for (int view = 0; view < tile.views; view++) {
        const Rays rays = all_rays[tile.first_view + view];
        for (int y = 0; y < count.y; y++) {
            for (int x = 0; x < count.x; x++) {
                add_view(sums[y][x], z, count.z, views, &rays, &tile, view, left + x, back + y);
            }
        }
    }
    for (int y = 0; y < count.y; y++) {
        for (int x = 0; x < count.x; x++) {
            global float *line = volume + first_voxel +
                                 ((long)(back + y) * tile.voxels.x + left + x) * tile.voxels.w + z;
            for (int k = 0; k < count.z; k++) {
                line[k] += gain * ((float *)sums[y][x])[k];
            }
        }
    }
}
