// Finds the walls of a tube round the axis, which stand nearly as still as stripes do. A wall is a
// high ridge whose higher side falls away gradually, and it has a twin that faces the other way.
// That needs no centre.
#include "prep/stripe_common.cl"

#define FOOT 6           // columns from a ridge to where its height is taken
#define LOWEST_WALL 0.1f // of the row's range
// These are in heights of the ridge.
#define LEAST_LEAN 0.15f   // from one foot to the other
#define LEAST_FALL 0.01f   // over two columns
#define MOST_WAVERING 0.4f // the deviation at the top of a wall that stands still

// Each column's mean and deviation over the views.
LINES_KERNEL average_columns(global float2 *restrict means, global const float *restrict scan,
                             Strides strides, int count, int width) {
    EACH_COLUMN(at, index, width)
    float2 sums = 0;
    for (int view = 0; view < count; view++) {
        const float value = scan[offset_of(strides, view, at.line, at.x)];
        sums += (float2)(value, value * value);
    }
    sums /= count;
    means[index] = (float2)(sums.x, sqrt(fdim(sums.y, sums.x * sums.x)));
}

// `ridges` are the height, the side that is higher, and the deviation; or 0 where no wall can be.
LINES_KERNEL find_ridges(global float4 *restrict ridges, global const float2 *restrict means,
                         int width) {
    EACH_COLUMN(at, index, width)
    means += index - at.x;
    float least = INFINITY, most = -INFINITY;
    for (int k = 0; k < 64; k++) {
        least = fmin(least, means[k * width / 64].x);
        most = fmax(most, means[k * width / 64].x);
    }
#define MEAN(k) means[reflected(at.x + (k), width)].x
#define FALL(k) (MEAN(side * (k)) - MEAN(side * ((k) + 2)))
    const float height = fmin(MEAN(0), MEAN(1)) - (MEAN(-FOOT) + MEAN(FOOT)) / 2;
    const float lean = MEAN(FOOT) - MEAN(-FOOT);
    const int side = lean > 0 ? 1 : -1;
    // What fills the tube may rise meanwhile.
    const float filling = fmin(fmax(fmax(FALL(8), FALL(10)), FALL(12)), 0);
    const bool is_ridge = height > LOWEST_WALL * (most - least) &&
                          fabs(lean) > LEAST_LEAN * height &&
                          fmin(fmin(FALL(2), FALL(4)), FALL(6)) - filling > LEAST_FALL * height;
    ridges[index] = is_ridge ? (float4)(height, side, means[at.x].y, 0) : 0;
}

LINES_KERNEL find_walls(global uchar *restrict walls, global const float4 *restrict ridges,
                        int width) {
    EACH_COLUMN(at, index, width)
    ridges += index - at.x;
    float4 own = 0;
    for (int k = -FOOT; k <= FOOT; k++) {
        const float4 ridge = ridges[reflected(at.x + k, width)];
        own = ridge.x > own.x ? ridge : own;
    }
    bool has_twin = false;
    for (int x = 0; own.x > 0 && x < width; x++) {
        has_twin |= abs(x - at.x) > FOOT && ridges[x].y == -own.y && ridges[x].x > own.x / 2;
    }
    walls[index] = !has_twin ? NO_WALL : own.z < MOST_WAVERING * own.x ? STILL_WALL : MOVING_WALL;
}
