// What the projector's kernels share. Positions are 32.32 fixed point until they are relative to a
// nearby point. float32 alone would be off by 1e-4 of a pixel on a wide detector, and by different
// amounts in projection and backprojection.

// One view for backprojection; mirrors BackView in lib/projector/direct_views.c. A view with a
// negative cosine is stored with the detector reversed, so that step_x is never negative.
typedef struct {
    long half_step_x, half_step_y; // detector shift per half pixel
    float step_x, step_y;          // and per pixel
    float sharpness;               // 1 / half-width of the triangle that a pixel casts
    int direction;                 // 1, or -1 where reversed
} BackView;

// One view for projection; mirrors RayView. Its rays cross the lines of the image (rows, or
// columns for a steep view) at origin + (column - center) * per_column + line * per_line.
typedef struct {
    long origin, per_column, per_line;
    float length; // of a ray from one line to the next
    int index;    // in the sinogram
} RayView;

// Zero pixels at both ends of each line of a guarded image; mirrors PROJECTOR_GUARD.
#define GUARD 2

inline int fixed_floor(long position) {
    return (int)(position >> 32);
}

inline float fixed_fraction(long position) {
    return as_float(0x3f800000u | ((uint)position >> 9)) - 1.0f;
}

inline long fixed_product(long a, long b) {
    return upsample((int)mul_hi(a, b), (uint)((ulong)a * (ulong)b >> 32));
}

// The part of one view that a tile of pixels sees.
typedef struct {
    int first;    // the detector column of bin 0; later bins follow the view's direction
    float corner; // where the tile's first pixel falls, in bins; no pixel falls under 1
} Window;

inline Window tile_window(BackView view, long center, int2 corner, int2 tile, int2 size) {
    long at = view.direction * center + (2 * corner.x - (size.x - 1)) * view.half_step_x +
              (2 * corner.y - (size.y - 1)) * view.half_step_y;
    int lowest = fixed_floor(at + min(0L, 2 * (tile.y - 1) * view.half_step_y)) - 1;
    Window window = {view.direction * lowest, (fixed_floor(at) - lowest) + fixed_fraction(at)};
    return window;
}

// Whether a tile lies wholly outside the circle that the mask keeps.
inline bool tile_is_masked(int2 corner, int2 tile, int2 size) {
    float2 middle = 0.5f * convert_float2(size - 1);
    float2 nearest = clamp(middle, convert_float2(corner), convert_float2(corner + tile - 1));
    return length(nearest - middle) > 0.5f * min(size.x, size.y) + 1.0f;
}

inline long ray_start(RayView view, int column, long center) {
    return view.origin + fixed_product(((long)column << 32) - center, view.per_column);
}

// The lines [x, y) on which a ray may touch a line of `extent` pixels; x >= y if it misses.
inline int2 ray_lines(long start, long per_line, int extent, int lines) {
    float at = start * 0x1p-32f, slope = per_line * 0x1p-32f;
    if (fabs(slope) < 1e-7f) {
        return at > -2.0f && at < extent + 1.0f ? (int2)(0, lines) : (int2)(lines, 0);
    }
    float enter = (-2.0f - at) / slope, leave = (extent + 1.0f - at) / slope;
    int first = (int)clamp(fmin(enter, leave), 0.0f, (float)lines);
    int end = (int)clamp(fmax(enter, leave) + 1.0f, 0.0f, (float)lines);
    return first < end ? (int2)(first, end) : (int2)(lines, 0);
}
