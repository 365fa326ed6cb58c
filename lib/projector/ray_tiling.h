// How work along rays is cut into tiles that fit the device: some slices by some views, with only
// the rows that see those slices.
#pragma once

#include "lib/projector/ray_tracer.h"

// What a backprojection needs of the frames.
typedef struct {
    int64_t margin;    // It reads so many rows to each side of those that see the slices,
    int64_t row_bytes; // and takes so much device memory for each row of each view.
} TileNeeds;

typedef struct {
    Geometry geometry;
    TileNeeds needs;
    int64_t views, count; // There are `count` tiles of so many views each.
} RayTiling;

TileNeeds transpose_needs(const Device *device, const Geometry *geometry);
RayTiling ray_tiling(const Device *device, const Geometry *geometry, TileNeeds needs);
// The views and the rows of a tile, without its values. It may have no rows.
FrameTile ray_tile(const RayTiling *tiling, int64_t index, Range slices);
// The most rows in any tile, for `count` neighbours among the slices.
int64_t ray_tiling_rows(const RayTiling *tiling, Range slices, int64_t count);
// The memory for tiles of so many rows.
int64_t ray_tiling_bytes(const RayTiling *tiling, int64_t rows);
// How many slices make a slab that takes a modest part of the device.
int64_t ray_slab_slices(const Device *device, const Geometry *geometry);

// Adds one tile to the sums.
typedef struct {
    bool (*add)(void *state, const VoxelSums *sums, const FrameTile *frames, Error *error);
    void *state;
} TileAdder;

// An adder that applies the projector's transpose.
TileAdder transpose_adder(RayTracer *tracer);

// The next two overwrite all of a plain float32 array, and take buffers on the host too.
bool ray_sweep_forward(RayTracer *tracer, const RayTiling *tiling, Buffer *frames,
                       const Buffer *volume, Error *error);
bool ray_sweep_back(const RayTiling *tiling, TileAdder adder, Buffer *volume, const Buffer *frames,
                    Error *error);
// The device memory for either, with a tracer.
int64_t ray_sweep_bytes(const Device *device, const RayTiling *tiling);
