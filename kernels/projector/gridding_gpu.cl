// From samples to the frequency grid and back, on a GPU.

#include "device/common.cl"
#include "projector/gridding.cl"

DEFINE_WINDOW(float)

#define ITEMS 32
// With 16 lanes an item sums one float of every cell in the tile. If the work-group takes two
// groups of slices TOGETHER, which share the work on the weights, it sums two. With one lane it
// sums one float of one cell, so the tile is then 4 by 4.
#if TOGETHER == 2
typedef float2 Sum;
#define WITH_SIGN(value, sign) as_float2(as_uint2(value) ^ (sign))
#else
typedef float Sum;
#define WITH_SIGN(value, sign) as_float(as_uint(value) ^ (sign))
#endif
#define SUMS (FLOATS / TOGETHER) // in a cell
#define OWN_X (LANES == 1 ? 1 : TILE_X)
#define OWN_Y (LANES == 1 ? 1 : TILE_Y)
#define UNROLL 8 // So many loads are under way at once.

typedef struct __attribute__((aligned(16))) {
    float x[TILE_X], y[TILE_Y];
} Weights;

// The samples of up to ITEMS views in a region, numbered through.
typedef struct {
    long2 steps[ITEMS];
    int counts[ITEMS], ends[ITEMS];
    int shifts[ITEMS]; // from a sample's number to its k
    int rows[ITEMS];   // where the view's samples start
} Runs;

// Up to ITEMS samples. The sign bit of a place says that the sample is the conjugate.
typedef struct {
    Weights weights[ITEMS];
    uint places[ITEMS];
} Batch;

// Returns the number of samples.
INLINED int find_runs(local Runs *runs, const Gridding *grid, global const float *tables,
                      Region region, int first_view, int view_count) {
    const int item = get_local_id(0);
    int2 run = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < view_count) {
        const GridView view = view_at(grid, tables, first_view + item);
        run = samples_in(grid, view, region);
        runs->steps[item] = view.step;
        runs->rows[item] = view.index * grid->sample_pitch;
    }
    runs->counts[item] = run.y;
    barrier(CLK_LOCAL_MEM_FENCE);
    int before = 0, all = 0;
    for (int other = 0; other < view_count; other++) {
        const int count = runs->counts[other];
        before += other < item ? count : 0;
        all += count;
    }
    runs->ends[item] = before + run.y;
    runs->shifts[item] = run.x - before;
    return all;
}

// A number past the last repeats the last sample, with no weight.
INLINED void weigh_sample(local Batch *batch, local const Runs *runs, int number, int all,
                          int2 corner) {
    const float kept = number < all;
    number = min(number, all - 1);
    int run = 0;
#pragma unroll
    for (int span = ITEMS / 2; span > 0; span /= 2) {
        run += runs->ends[run + span - 1] <= number ? span : 0;
    }
    const int k = number + runs->shifts[run];
    const long2 position = k * runs->steps[run] - (convert_long2(corner) << 32);
    const float2 at = convert_float2(convert_int2(position >> 8)) * 0x1p-24f;
    Weights weights;
#pragma unroll
    for (int x = 0; x < TILE_X; x++) {
        weights.x[x] = window_at(x - at.x) * kept;
    }
#pragma unroll
    for (int y = 0; y < TILE_Y; y++) {
        weights.y[y] = window_at(y - at.y);
    }
    batch->weights[get_local_id(0)] = weights;
    batch->places[get_local_id(0)] = (runs->rows[run] + abs(k)) | (k & 0x80000000u);
}

INLINED void add_batch(Sum sums[OWN_X][OWN_Y], local const Batch *batch, int count,
                       global const Sum *samples) {
    const int item = get_local_id(0);
    const uint sign = IS_IMAGINARY(item * TOGETHER) ? 0x80000000u : 0;
    for (int first = 0; first < count; first += UNROLL) {
        Sum values[UNROLL];
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            const uint place = batch->places[first + i];
            values[i] = WITH_SIGN(samples[(ulong)(place << 1) * (SUMS / 2)], place & sign);
        }
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
#if LANES == 1
            local const Weights *weights = batch->weights + first + i;
            sums[0][0] += values[i] * weights->x[item / 8] * weights->y[item / 2 % 4];
#else
            const Weights weights = batch->weights[first + i];
#pragma unroll
            for (int x = 0; x < OWN_X; x++) {
                const Sum value = values[i] * weights.x[x];
#pragma unroll
                for (int y = 0; y < OWN_Y; y++) {
                    sums[x][y] += value * weights.y[y];
                }
            }
#endif
        }
    }
}

// Every view passes through the origin, and one work-group would take longer there than all others
// together. So SHARES work-groups divide the views of each crowded tile. All but the first write to
// spare cells after the grids, as [group][x][share][y], where y runs from -crowded to crowded.
INLINED long spare_cell(const Gridding *grid, int group, int share, int2 cell) {
    const int y = grid->crowded + (cell.y < grid->crowded ? cell.y : cell.y - grid->size.y);
    return (long)grid->groups * stored_columns(grid) * grid->pitch +
           (((long)group * grid->crowded + cell.x) * (SHARES - 1) + share - 1) * 2 * grid->crowded +
           y;
}

INLINED int crowded_y(const Gridding *grid, int number) {
    return number < grid->crowded ? number : number - 2 * grid->crowded + grid->size.y;
}

typedef struct {
    int2 corner;
    int group, share, shares;
} Tile;

// The spare tiles start first, and the others follow by x, so that the longest work starts early.
INLINED Tile tile_at(const Gridding *grid, uint index) {
    const uint spare_rows = 2 * grid->crowded / TILE_Y;
    const uint groups = grid->groups / TOGETHER;
    const uint spare = grid->crowded / TILE_X * groups * spare_rows * (SHARES - 1);
    const bool is_spare = index < spare;
    const uint number = is_spare ? index / (SHARES - 1) : index - spare;
    const uint rows = is_spare ? spare_rows : grid->size.y / TILE_Y;
    const int x = number / rows / groups * TILE_X, y = number % rows * TILE_Y;
    const bool is_crowded =
        x < grid->crowded && (y < grid->crowded || y >= grid->size.y - grid->crowded);
    const Tile tile = {(int2)(x, is_spare ? crowded_y(grid, y) : y),
                       number / rows % groups * TOGETHER + get_local_id(0) * TOGETHER / ITEMS,
                       is_spare ? 1 + index % (SHARES - 1) : 0,
                       is_spare || is_crowded ? SHARES : 1};
    return tile;
}

// A work-group sums a tile of cells. Its items first find and weigh the tile's samples, one each,
// and then all go through them together.
kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
spread(global Sum *restrict cells, global const Sum *restrict samples,
       global const float *restrict tables, Gridding given) {
    local Runs runs;
    local Batch batch;
    const Gridding grid = given;
    const int item = get_local_id(0);
    const Tile tile = tile_at(&grid, get_global_id(0) / ITEMS);
    samples += (long)tile.group * grid.view_count * grid.sample_pitch * SUMS + item % SUMS;
    Sum sums[OWN_X][OWN_Y] = {0};
#pragma unroll 1
    for (int repeat = 0; repeat < 4; repeat++) {
        const int2 corner = repeat_of(&grid, tile.corner, repeat);
        const Region region = region_of(corner, (int2)(TILE_X, TILE_Y));
        int2 views = views_through(&grid, region, tables);
        if (tile.shares > 1) {
            const int skipped = views.y * tile.share / SHARES;
            views = (int2)(views.x + skipped, views.y * (tile.share + 1) / SHARES - skipped);
        }
        for (int view = 0; view < views.y; view += ITEMS) {
            const int all =
                find_runs(&runs, &grid, tables, region, views.x + view, min(views.y - view, ITEMS));
            for (int first = 0; first < all; first += ITEMS) {
                barrier(CLK_LOCAL_MEM_FENCE);
                weigh_sample(&batch, &runs, first + item, all, corner);
                barrier(CLK_LOCAL_MEM_FENCE);
                add_batch(sums, &batch, min(all - first, ITEMS), samples);
            }
        }
    }
    const int2 own = tile.corner + (LANES == 1 ? (int2)(item / 8, item / 2 % 4) : (int2)0);
    const long first =
        tile.share ? spare_cell(&grid, tile.group, tile.share, own)
                   : ((long)tile.group * stored_columns(&grid) + own.x) * grid.pitch + own.y;
    const int pitch = tile.share ? 2 * grid.crowded * (SHARES - 1) : grid.pitch;
    cells += first * SUMS + item % SUMS;
#pragma unroll
    for (int x = 0; x < OWN_X; x++) {
#pragma unroll
        for (int y = 0; y < OWN_Y; y++) {
            if (own.x + x < stored_columns(&grid)) {
                cells[(x * pitch + y) * SUMS] = sums[x][y];
            }
        }
    }
}

// Adds the spare cells to the crowded ones. An item takes one float.
LINES_KERNEL add_shares(global float *cells, Gridding given) {
    const Gridding grid = given;
    const Place at = place_in_lines(2 * grid.crowded * FLOATS);
    if (at.x >= 2 * grid.crowded * FLOATS) {
        return;
    }
    const int group = at.line / grid.crowded;
    const int2 cell = (int2)(at.line % grid.crowded, crowded_y(&grid, at.x / FLOATS));
    float sum = 0;
    for (int share = 1; share < SHARES; share++) {
        sum += cells[spare_cell(&grid, group, share, cell) * FLOATS + at.x % FLOATS];
    }
    cells[(((long)group * stored_columns(&grid) + cell.x) * grid.pitch + cell.y) * FLOATS +
          at.x % FLOATS] += sum;
}

// An item takes the real and the imaginary part of WIDE lanes.
#if LANES == 1
typedef float2 Part;
#define CONJUGATE ((float2)(1, -1))
#else
typedef float4 Part;
#define CONJUGATE ((float4)(1, 1, -1, -1))
#endif
#define PARTS (FLOATS / vec_step(Part))

// A work-group takes RUN samples of each of VIEWS neighbouring views, whose cells it finds in the
// first-level cache.
kernel __attribute__((reqd_work_group_size(RUN * PARTS, 1, 1))) void
interpolate(global Part *restrict samples, global const Part *restrict cells,
            global const float *restrict tables, Gridding given) {
    const Gridding grid = given;
    const uint patch = get_global_id(0) / (RUN * PARTS), runs = (grid.sample_count + RUN - 1) / RUN;
    const uint bundles = (grid.view_count + VIEWS - 1) / VIEWS;
    const int k = patch % runs * RUN + get_local_id(0) / PARTS, part = get_local_id(0) % PARTS;
    const int first_view = patch / runs % bundles * VIEWS, group = patch / runs / bundles;
    cells += (long)group * stored_columns(&grid) * grid.pitch * PARTS + part;
    samples += ((long)group * grid.view_count * grid.sample_pitch + k) * PARTS + part;
    for (int v = first_view; k < grid.sample_count && v < min(first_view + VIEWS, grid.view_count);
         v++) {
        const GridView view = view_at(&grid, tables, v);
        long2 position = k * view.step;
        const bool is_conjugate = fold_position(&grid, &position);
        const Footprint footprint = footprint_at(position);
        float y_weights[WINDOW];
#pragma unroll
        for (int y = 0; y < WINDOW; y++) {
            y_weights[y] = window_at(footprint.distance.y + y);
        }
        Part sum = 0;
        if (is_all_stored(&grid, footprint)) {
            global const Part *first =
                cells + ((long)footprint.first.x * grid.pitch + footprint.first.y) * PARTS;
#pragma unroll
            for (int x = 0; x < WINDOW; x++) {
                Part column = 0;
#pragma unroll
                for (int y = 0; y < WINDOW; y++) {
                    column += first[(x * grid.pitch + y) * PARTS] * y_weights[y];
                }
                sum += column * window_at(footprint.distance.x + x);
            }
        } else {
#pragma unroll 1
            for (int x = 0; x < WINDOW; x++) {
                Part column = 0;
                bool is_mirrored;
#pragma unroll
                for (int y = 0; y < WINDOW; y++) {
                    const long cell = stored_cell(&grid, footprint.first.x + x,
                                                  footprint.first.y + y, &is_mirrored);
                    column += cells[cell * PARTS] * y_weights[y];
                }
                sum += column * window_at(footprint.distance.x + x) * (is_mirrored ? CONJUGATE : 1);
            }
        }
        samples[(long)view.index * grid.sample_pitch * PARTS] =
            is_conjugate ? sum * CONJUGATE : sum;
    }
}
