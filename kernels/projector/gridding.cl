// What the kernels that move samples to and from the frequency grid share.
//
// Sample k of a view lies at k times the view's step, and sample -k is the conjugate of sample k.
// The grid repeats along both axes. A slice is real, so only the cells from x = 0 to the middle
// are stored, as [group][x][y]. Positions are in 32.32 fixed point, so that they are exact.

#include "device/inlined.cl"

#define FLOATS (2 * LANES) // of a sample or a cell; see kernels/projector/fft_sweep.cl

// Mirrors GridView in lib/projector/fourier_plan.c.
typedef struct {
    long2 step;
    float2 per_cell; // 1 / step
    int index;       // in the sinogram
} GridView;

// Mirrors KernelGridding in lib/projector/gridding.c.
typedef struct {
    int2 size;
    int pitch;                    // from one x to the next
    int view_count, sample_count; // A view has so many samples, from frequency 0 up.
    int sample_pitch;
    int groups;
    int views, firsts; // These are places in the tables. The views are sorted by direction.
    int bin_shift;     // `firsts` has the first view in each of 1 << bin_shift bins of a half turn.
    int crowded;       // The cells so near the origin along both axes take many samples.
    float reach;       // the highest frequency, in cycles a pixel
} Gridding;

INLINED int stored_columns(const Gridding *grid) {
    return grid->size.x / 2 + 1;
}

// Whether the float at this place in a sample or a cell belongs to an imaginary part.
#define IS_IMAGINARY(place) ((place) & (LANES == 1 ? 1 : WIDE))

// Kaiser and Bessel's window of WINDOW cells, less its value at the ends. It is the series of
// I0(BETA sqrt(1 - (2 d / WINDOW)^2)) - 1, without a square root.
#define WINDOW_TERMS 16
#define DEFINE_WINDOW(Type)                                                                        \
    INLINED Type window_at(Type d) {                                                               \
        float coefficients[WINDOW_TERMS + 1] = {WINDOW_SCALE};                                     \
        _Pragma("unroll") for (int k = 1; k <= WINDOW_TERMS; k++) {                                \
            coefficients[k] = coefficients[k - 1] * (BETA * BETA / (4 * k * k));                   \
        }                                                                                          \
        Type t = 1 - d * d * (4.0f / (WINDOW * WINDOW)), sum = coefficients[WINDOW_TERMS];         \
        t = t > 0 ? t : 0;                                                                         \
        _Pragma("unroll") for (int k = WINDOW_TERMS - 1; k > 0; k--) {                             \
            sum = sum * t + coefficients[k];                                                       \
        }                                                                                          \
        return sum * t;                                                                            \
    }

// The cells from `corner` on, with the border in which a sample still touches them.
typedef struct {
    float2 middle, radius;
} Region;

// A tile of cells meets the samples in four places, since the grid repeats.
INLINED int2 repeat_of(const Gridding *grid, int2 corner, int repeat) {
    return corner - (int2)(repeat & 1, repeat >> 1) * grid->size;
}

INLINED Region region_of(int2 corner, int2 tile) {
    const float2 extent = 0.5f * convert_float2(tile - 1);
    const Region region = {convert_float2(corner) + extent, extent + 0.5f * WINDOW};
    return region;
}

// The first and the count of the sorted views that may cross a region. They can wrap round.
inline int2 views_through(const Gridding *grid, Region region, global const float *tables) {
    const float2 nearest =
        fmax(fabs(region.middle) - region.radius, 0) / convert_float2(grid->size);
    if (dot(nearest, nearest) > grid->reach * grid->reach) {
        return 0;
    }
    const float squared = dot(region.radius, region.radius);
    const float room = dot(region.middle, region.middle) - squared;
    if (room < squared) {
        return (int2)(0, grid->view_count);
    }
    // The tangent of an angle is a little more than the angle.
    const float direction = atan2(region.middle.y, region.middle.x);
    const float spread = native_sqrt(squared / room) * 1.001f + 2e-6f;
    const int bins = 1 << grid->bin_shift;
    const int2 ends =
        convert_int2(floor((direction + (float2)(-spread, spread)) * (bins * M_1_PI_F))) +
        (int2)(0, 1);
    global const int *firsts = (global const int *)tables + grid->firsts;
    const int first = firsts[ends.x & (bins - 1)];
    const int turns = (ends.y >> grid->bin_shift) - (ends.x >> grid->bin_shift);
    return (int2)(first, min(firsts[ends.y & (bins - 1)] + turns * grid->view_count - first,
                             grid->view_count));
}

INLINED GridView view_at(const Gridding *grid, global const float *tables, int sorted) {
    return ((global const GridView
                 *)(tables +
                    grid->views))[sorted < grid->view_count ? sorted : sorted - grid->view_count];
}

// The first and the count of a view's samples in a region.
INLINED int2 samples_in(const Gridding *grid, GridView view, Region region) {
    const float2 one = (region.middle - region.radius) * view.per_cell;
    const float2 other = (region.middle + region.radius) * view.per_cell;
    const float2 enter = min(one, other), leave = max(one, other);
    const float past = grid->sample_count;
    const int first = (int)floor(clamp(max(enter.x, enter.y), -past, past)) + 1;
    const int end = (int)ceil(clamp(min(leave.x, leave.y), -past, past));
    return (int2)(first, max(end - first, 0));
}

// The cells that a sample's window covers.
typedef struct {
    int2 first;
    float2 distance; // from the sample to the first of them
} Footprint;

INLINED Footprint footprint_at(long2 position) {
    const long2 edge = position - ((long)WINDOW << 31);
    const Footprint footprint = {convert_int2(edge >> 32) + 1,
                                 (1 - 0.5f * WINDOW) -
                                     convert_float2(convert_int2(edge >> 8 & 0xffffff)) * 0x1p-24f};
    return footprint;
}

// Moves a sample's position into the stored half. Returns whether that conjugates the sample.
INLINED bool fold_position(const Gridding *grid, long2 *position) {
    const long2 size = convert_long2(grid->size) << 32;
    long2 at = *position;
    at.x += at.x > size.x / 2 ? -size.x : at.x < -size.x / 2 ? size.x : 0;
    const bool is_mirrored = at.x < 0;
    at = is_mirrored ? -at : at;
    at.y += at.y < 0 ? size.y : 0;
    *position = at;
    return is_mirrored;
}

INLINED bool is_all_stored(const Gridding *grid, Footprint footprint) {
    return footprint.first.x >= 0 && footprint.first.x + WINDOW <= stored_columns(grid) &&
           footprint.first.y >= 0 && footprint.first.y + WINDOW <= grid->size.y;
}

// Where a cell near the stored half is kept. It is the conjugate of that if `is_mirrored`.
INLINED long stored_cell(const Gridding *grid, int x, int y, bool *is_mirrored) {
    *is_mirrored = x < 0 || x >= stored_columns(grid);
    x = x < 0 ? -x : *is_mirrored ? grid->size.x - x : x;
    y += y < 0 ? grid->size.y : y >= grid->size.y ? -grid->size.y : 0;
    return (long)x * grid->pitch + (*is_mirrored && y > 0 ? grid->size.y - y : y);
}
