#include "lib/projector/ray_tiling.h"

#include "lib/device/paging.h"

#define MOST_TILE_VIEWS 128 // Adding to the sums then costs little beside making them.
#define BORDER_ROWS 16
#define THIN_SLAB 16
#define FULL_RUN 256 // The kernels are fastest for multiples of so many slices.

TileNeeds transpose_needs(const Device *device, const Geometry *geometry) {
    return (TileNeeds){.row_bytes = ray_backproject_bytes(device, geometry->width, BY_TRANSPOSE)};
}

static Range views_of(const RayTiling *tiling, int64_t index) {
    const int64_t first = index * tiling->views;
    return range_of(first, min64(tiling->views, tiling->geometry.view_count - first));
}

static Range rows_of(const RayTiling *tiling, int64_t index, Range slices) {
    const Range rows = rays_rows_for(&tiling->geometry, views_of(tiling, index), slices);
    return range_of(rows.start - tiling->needs.margin, rows.count + 2 * tiling->needs.margin);
}

FrameTile ray_tile(const RayTiling *tiling, int64_t index, Range slices) {
    return (FrameTile){.views = views_of(tiling, index),
                       .rows = range_clip(rows_of(tiling, index, slices), tiling->geometry.height)};
}

// The slices at one end or the other need the most rows. Rounding may add two.
int64_t ray_tiling_rows(const RayTiling *tiling, Range slices, int64_t count) {
    int64_t most = 0;
    count = min64(count, slices.count);
    for (int64_t i = 0; i < 2 * tiling->count && most < tiling->geometry.height; i++) {
        const Range slab = range_narrow(slices, range_of(i % 2 * (slices.count - count), count));
        most = max64(most, rows_of(tiling, i / 2, slab).count + 2);
    }
    return min64(most, tiling->geometry.height);
}

// A page of frames, or the frames that the pipeline has prepared, count too.
int64_t ray_tiling_bytes(const RayTiling *tiling, int64_t rows) {
    return tiling->views * (rows + 2 * tiling->needs.margin + BORDER_ROWS) *
           (tiling->needs.row_bytes + tiling->geometry.width * (int64_t)sizeof(float));
}

static RayTiling with_views(RayTiling tiling, int64_t most) {
    tiling.count = divide_up(tiling.geometry.view_count, max64(most, 1));
    tiling.views = divide_up(tiling.geometry.view_count, tiling.count);
    tiling.count = divide_up(tiling.geometry.view_count, tiling.views);
    return tiling;
}

RayTiling ray_tiling(const Device *device, const Geometry *geometry, TileNeeds needs) {
    const int64_t room = min64(device->budget.limit / 8, device->info.largest_buffer / 2);
    const int64_t slices = max64(ray_slab_slices(device, geometry), THIN_SLAB);
    const int64_t pixels =
        (geometry->height + 2 * needs.margin + BORDER_ROWS) * (geometry->width + BORDER_ROWS);
    const RayTiling usual = with_views((RayTiling){*geometry, .needs = needs},
                                       min64(MOST_TILE_VIEWS, INT32_MAX / pixels));
    const int64_t bytes =
        ray_tiling_bytes(&usual, ray_tiling_rows(&usual, range_of(0, geometry->nz), slices));
    return bytes > room ? with_views(usual, room / (bytes / usual.views)) : usual;
}

int64_t ray_slab_slices(const Device *device, const Geometry *geometry) {
    const int64_t lines = (geometry->ny + 3) * (geometry->nx + 3);
    const int64_t floats =
        min64(device->budget.limit / 16, device->info.largest_buffer / 2) / (int64_t)sizeof(float);
    const int64_t most = max64(min64(floats / lines, INT32_MAX / lines - BORDER_ROWS), 1);
    return min64(most > FULL_RUN ? most / FULL_RUN * FULL_RUN : most, geometry->nz);
}

static bool add_transposed(void *tracer, const VoxelSums *sums, const FrameTile *frames,
                           Error *error) {
    return ray_backproject(tracer, sums, frames, BY_TRANSPOSE, error);
}

TileAdder transpose_adder(RayTracer *tracer) {
    return (TileAdder){add_transposed, tracer};
}

static bool open_frames(Page *page, const Geometry *geometry, const Buffer *frames, FrameTile *tile,
                        PageUse use, Error *error) {
    const Tensor whole =
        tensor_dense((Buffer *)frames, DTYPE_FLOAT32,
                     (Shape){3, {geometry->view_count, geometry->height, geometry->width}});
    const Tensor part =
        tensor_box(&whole, &(Box){3, {tile->views, tile->rows, range_of(0, geometry->width)}});
    const bool ok = page_open(page, &part, use, error);
    tile->values = page->tensor;
    return ok;
}

static bool open_slices(Page *page, const Geometry *geometry, const Buffer *volume, Range slices,
                        PageUse use, Error *error) {
    const Tensor whole = tensor_dense((Buffer *)volume, DTYPE_FLOAT32, geometry_volume(geometry));
    const Tensor part = tensor_narrow(&whole, 0, slices);
    return page_open(page, &part, use, error);
}

static bool project_slab(RayTracer *tracer, const RayTiling *tiling, Buffer *frames,
                         const Tensor *values, Range slices, Error *error) {
    bool ok = true;
    for (int64_t index = 0; ok && index < tiling->count; index++) {
        FrameTile tile = ray_tile(tiling, index, slices);
        Page page = {0};
        ok = tile.rows.count == 0 ||
             (open_frames(&page, &tiling->geometry, frames, &tile, PAGE_UPDATE, error) &&
              ray_project(tracer, &tile, true, values, slices, error));
        ok = page_close(&page, ok, error);
    }
    return ok;
}

bool ray_sweep_forward(RayTracer *tracer, const RayTiling *tiling, Buffer *frames,
                       const Buffer *volume, Error *error) {
    const Geometry *geometry = &tiling->geometry;
    const RayTiling used =
        buffer_is_on_host(frames) ? *tiling : with_views(*tiling, geometry->view_count);
    const int64_t most = ray_slab_slices(tracer->device, geometry);
    bool ok = buffer_zero(frames, error);
    for (int64_t first = 0; ok && first < geometry->nz; first += most) {
        const Range slices = range_of(first, min64(most, geometry->nz - first));
        Page page;
        ok = open_slices(&page, geometry, volume, slices, PAGE_READ, error) &&
             project_slab(tracer, &used, frames, &page.tensor, slices, error);
        ok = page_close(&page, ok, error);
    }
    return ok;
}

static bool sum_slab(const RayTiling *tiling, TileAdder adder, const VoxelSums *sums,
                     const Buffer *frames, Error *error) {
    bool ok = true;
    for (int64_t index = 0; ok && index < tiling->count; index++) {
        FrameTile tile = ray_tile(tiling, index, sums->slices);
        Page page = {0};
        ok = tile.rows.count == 0 ||
             (open_frames(&page, &tiling->geometry, frames, &tile, PAGE_READ, error) &&
              adder.add(adder.state, sums, &tile, error));
        ok = page_close(&page, ok, error);
    }
    return ok;
}

bool ray_sweep_back(const RayTiling *tiling, TileAdder adder, Buffer *volume, const Buffer *frames,
                    Error *error) {
    const Geometry *geometry = &tiling->geometry;
    const int64_t most = ray_slab_slices(volume->device, geometry);
    bool ok = true;
    for (int64_t first = 0; ok && first < geometry->nz; first += most) {
        const Range slices = range_of(first, min64(most, geometry->nz - first));
        VoxelSums sums;
        Page page = {0};
        ok = voxel_sums_new(&sums, volume->device, geometry, slices, error) &&
             sum_slab(tiling, adder, &sums, frames, error) &&
             open_slices(&page, geometry, volume, slices, PAGE_WRITE, error) &&
             voxels_finish(&page.tensor, &sums.values, slices, (VoxelFinish){.scale = 1}, error);
        ok = page_close(&page, ok, error);
        buffer_free(sums.values.buffer);
    }
    return ok;
}

int64_t ray_sweep_bytes(const Device *device, const RayTiling *tiling) {
    const Geometry *geometry = &tiling->geometry;
    const int64_t slices = ray_slab_slices(device, geometry);
    return ray_table_bytes(geometry) + ray_project_bytes(geometry, slices) +
           2 * slices * geometry->ny * geometry->nx * (int64_t)sizeof(float) +
           ray_tiling_bytes(tiling, ray_tiling_rows(tiling, range_of(0, geometry->nz), slices));
}
