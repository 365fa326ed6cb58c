// Projection and backprojection between some slices and some views and rows, for a geometry with
// rays. Larger work is a sum of such tiles.
#pragma once

#include "lib/device/tensor.h"
#include "lib/geometry/rays.h"

typedef struct {
    Device *device;
    Geometry geometry;
    Monitor monitor;
    Buffer *rays;
    bool is_upright, is_steep;
    int taps;         // The most columns that see a voxel.
    Buffer *standing; // the last tile's input, with its vertical axis innermost
} RayTracer;

// The geometry's rays must outlive the tracer. Close it even if this fails.
bool ray_tracer_open(RayTracer *tracer, Device *device, const Geometry *geometry, Error *error);
void ray_tracer_close(RayTracer *tracer);
int64_t ray_table_bytes(const Geometry *geometry);

// Some rows of some views. The rows may reach past the detector.
typedef struct {
    Tensor values; // (view, row, column)
    Range views, rows;
} FrameTile;

// Overwrites float32 frames, or adds to them. `values` is (z, y, x), and holds `slices`.
bool ray_project(RayTracer *tracer, const FrameTile *frames, bool adds, const Tensor *values,
                 Range slices, Error *error);
// The tracer's memory for that.
int64_t ray_project_bytes(const Geometry *geometry, int64_t slices);

// The sums of a backprojection. They are stored as (y, x, z).
typedef struct {
    Tensor values; // (z, y, x)
    Range slices;  // Only FDK takes a step other than 1.
    double radius; // Voxels that are farther from the axis may be left out.
} VoxelSums;

// They start at zero. Free the values' buffer afterwards.
bool voxel_sums_new(VoxelSums *sums, Device *device, const Geometry *geometry, Range slices,
                    Error *error);

typedef enum {
    BY_TRANSPOSE, // of ray_project
    BY_FDK        // bilinear interpolation, times the square of the magnification
} Backprojection;

// Adds to the sums. FDK needs plain float32 frames, whose rows have one pitch in all views.
bool ray_backproject(RayTracer *tracer, const VoxelSums *sums, const FrameTile *frames,
                     Backprojection kind, Error *error);
// The tracer's memory for that, for each row of each view.
int64_t ray_backproject_bytes(const Device *device, int64_t width, Backprojection kind);

// What is done to finished voxels.
typedef struct {
    double scale;
    const Buffer *mask; // from ray_mask, or NULL
} VoxelFinish;

// Both tensors are float32 (z, y, x), and hold the volume's `slices`.
bool voxels_finish(const Tensor *to, const Tensor *from, Range slices, VoxelFinish finish,
                   Error *error);
// A table of what the views cover of each slice, within its inscribed circle. `radius` gets the
// largest radius.
Buffer *ray_mask(Device *device, const Geometry *geometry, double *radius, Error *error);
