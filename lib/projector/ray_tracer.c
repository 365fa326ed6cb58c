#include "lib/projector/ray_tracer.h"

#include "lib/base/system.h"
#include "lib/geometry/coverage.h"

#include <stdlib.h>

// These mirror kernels/projector/rays.cl, standing.cl, backproject_voxels.cl and
// backproject_patches_cpu.cl.
#define BORDER 4
#define BORDER_LINES 3
#define PATCH_READ 8
#define PATCH_WRITTEN 16
#define OVERRUN 32 // A CPU reads so many floats past a line.

#define FEWEST_IN_A_GPU_LINE 12 // Fewer slices leave most items of the line kernel idle.
#define COST_OF_AN_UPDATE 4     // in the units of launch_in_parts
#define COST_OF_A_GATHER 100

// Mirrors Rays in kernels/projector/rays.cl.
typedef struct {
    cl_float4 origin, across, up, direction, to_u, to_v, to_depth;
} DeviceRays;

// Mirrors Tile in kernels/projector/rays.cl.
typedef struct {
    cl_float4 corner;      // the first voxel, and the step from one slice to the next
    cl_int4 voxels;        // along x, y and z; and the floats from one line of sums to the next
    cl_float2 first_pixel; // its u and v
    cl_int2 pixels;
    cl_int first_view, views;
    cl_int pitch; // from one standing line to the next
    cl_float radius;
} KernelTile;

static cl_float4 float4_of(Vector vector, double last) {
    return (cl_float4){{(float)vector.x, (float)vector.y, (float)vector.z, (float)last}};
}

static DeviceRays device_rays(const ViewRays *view) {
    const Vector to_depth = vector_scaled(view->to_depth, view->spread);
    return (DeviceRays){float4_of(view->origin, view->spread),
                        float4_of(view->across, 0),
                        float4_of(view->up, 0),
                        float4_of(view->direction, 0),
                        float4_of(view->to_across, -vector_dot(view->to_across, view->origin)),
                        float4_of(view->to_up, -vector_dot(view->to_up, view->origin)),
                        float4_of(to_depth, 1 - vector_dot(to_depth, view->origin))};
}

int64_t ray_table_bytes(const Geometry *geometry) {
    return geometry->view_count * (int64_t)sizeof(DeviceRays);
}

bool ray_tracer_open(RayTracer *tracer, Device *device, const Geometry *geometry, Error *error) {
    *tracer = (RayTracer){
        device, *geometry, .is_upright = rays_are_upright(geometry),
        .is_steep = rays_are_steep(geometry),
        .taps = (int)fmin(
            ceil(2 * rays_widest_voxel(geometry) * (1 + 4 * geometry->rays->spread) - 1e-6),
            2.0 * LONGEST_SIDE)};
    DeviceRays *table = allocate(geometry->view_count, sizeof *table, error);
    for (int64_t view = 0; table && view < geometry->view_count; view++) {
        table[view] = device_rays(&geometry->rays[view]);
    }
    tracer->rays = table ? buffer_from(device, table, ray_table_bytes(geometry), error) : NULL;
    free(table);
    return tracer->rays != NULL;
}

void ray_tracer_close(RayTracer *tracer) {
    buffer_free(tracer->standing);
    buffer_free(tracer->rays);
    *tracer = (RayTracer){0};
}

static int64_t standing_pitch(int64_t count) {
    return round_up(count + 2 * (int64_t)BORDER, 8);
}

static int64_t standing_floats(int64_t planes, int64_t count, int64_t lines) {
    return planes * (lines + BORDER_LINES) * standing_pitch(count) + OVERRUN;
}

static float from_middle(int64_t index, int64_t count) {
    return (float)((double)index - (double)(count - 1) / 2);
}

static KernelTile describe_tile(const RayTracer *tracer, const FrameTile *frames, Range slices) {
    const Geometry *geometry = &tracer->geometry;
    return (KernelTile){
        {{from_middle(0, geometry->nx), from_middle(0, geometry->ny),
          from_middle(slices.start, geometry->nz), (float)slices.step}},
        {{(cl_int)geometry->nx, (cl_int)geometry->ny, (cl_int)slices.count}},
        {{from_middle(0, geometry->width), from_middle(frames->rows.start, geometry->height)}},
        {{(cl_int)geometry->width, (cl_int)frames->rows.count}},
        (cl_int)frames->views.start,
        .views = (cl_int)frames->views.count};
}

static Launch launch_in_patches(const char *kernel, const char *options, int64_t planes,
                                int64_t written, int64_t read) {
    return launch_lines("projector/standing.cl", kernel, options,
                        planes * divide_up(written, PATCH_WRITTEN) * divide_up(read, PATCH_READ),
                        1);
}

// What `stand` makes of its input; see the kernel.
typedef enum { STAND_VOLUME, STAND_VIEWS, STAND_STEPS, STAND_SLOPES } Standing;

// Fills the tracer's standing array from (plane, k, line), and sets the tile's pitch.
static bool stand(RayTracer *tracer, const Tensor *from, Standing kind, KernelTile *tile,
                  Error *error) {
    const int64_t *dims = from->layout.shape.dims;
    const int64_t planes = dims[0] + (kind == STAND_VOLUME ? BORDER_LINES : 0);
    const int64_t floats = standing_floats(planes, dims[1], dims[2]);
    const cl_int4 size = {
        {(cl_int)dims[0], (cl_int)dims[1], (cl_int)dims[2], kind == STAND_VOLUME}};
    const ShortText options =
        short_text("%s -DSTEPS=%d -DSLOPES=%d", tensor_input_option(from->dtype),
                   kind == STAND_STEPS, kind == STAND_SLOPES);
    tile->pitch = (cl_int)standing_pitch(dims[1]);
    const Launch launch =
        launch_in_patches("stand", options.text, planes, tile->pitch, dims[2] + BORDER_LINES);
    return (floats <= INT32_MAX || FAIL(error, ERROR_TOO_LARGE,
                                        "A slice or a frame has too many pixels for this beam.")) &&
           buffer_reserve(&tracer->standing, tracer->device,
                          floats * (int64_t)sizeof(float) * (kind == STAND_SLOPES ? 4 : 1),
                          error) &&
           LAUNCH(tracer->device, &launch, error, ARG_BUFFER(tracer->standing), ARG_TENSOR(from),
                  ARG(cl_int4, size), ARG_INT(tile->pitch), ARG_BUFFER(tracer->rays),
                  ARG(KernelTile, *tile));
}

static double updates_of(const KernelTile *tile) {
    return (double)tile->voxels.s[0] * tile->voxels.s[1] * tile->voxels.s[2] * tile->views;
}

int64_t ray_project_bytes(const Geometry *geometry, int64_t slices) {
    return buffer_reserved_bytes(
        standing_floats(geometry->ny + BORDER_LINES, slices, geometry->nx) *
        (int64_t)sizeof(float));
}

// The elements that each of 32 items takes of a line. Long runs are faster, unless many are idle.
static int run_for(int64_t count, int longest) {
    int run = longest;
    while (run > 1 &&
           4 * round_up(count, 32 * (int64_t)run) > 5 * round_up(count, 16 * (int64_t)run)) {
        run /= 2;
    }
    return run;
}

static Launch projection_launch(const RayTracer *tracer, const KernelTile *tile,
                                ShortText *options) {
    const Device *device = tracer->device;
    const bool by_lines = tracer->is_upright && !tracer->is_steep;
    const int rows = tile->pixels.s[1];
    Launch launch = {"projector/project_lines_cpu.cl", "project_rays", .options = options->text};
    int views = 4;
    int columns = 16;
    int group_rows = 256;
    if (by_lines && !device_needs_work_groups(device)) {
        *options = short_text("-DVIEWS=%d -DCOLUMNS=%d -DROWS=%d", views, columns, group_rows);
    } else {
        const int lanes = rows > 16 ? 32 : rows > 2 ? 8 : 1;
        const int run = by_lines && lanes == 32 ? run_for(rows, 8) : 1;
        launch.file = "projector/project_rays.cl";
        launch.items[0] = device->info.is_gpu ? min64(512, device->info.group_items) : 64;
        views = launch.items[0] >= 256 ? 2 : 1;
        columns = (int)launch.items[0] / lanes / views;
        group_rows = lanes * run;
        *options = short_text(
            "-DVIEWS=%d -DCOLUMNS=%d -DLANES=%d -DRUN=%d -DUPRIGHT=%d -DSTRETCH=%d", views, columns,
            lanes, run, by_lines, device->info.is_gpu ? 16 : LONGEST_SIDE);
    }
    launch.groups[0] = divide_up(tile->views, views) * divide_up(tile->pixels.s[0], columns) *
                       divide_up(rows, group_rows);
    return launch;
}

bool ray_project(RayTracer *tracer, const FrameTile *frames, bool adds, const Tensor *values,
                 Range slices, Error *error) {
    KernelTile tile = describe_tile(tracer, frames, slices);
    const Tensor by_y = tensor_swap_axes(values, 0, 1);
    ShortText options = {""};
    const Launch launch = projection_launch(tracer, &tile, &options);
    return stand(tracer, &by_y, STAND_VOLUME, &tile, error) &&
           LAUNCH_IN_PARTS(tracer->device, &launch, COST_OF_AN_UPDATE * updates_of(&tile),
                           &tracer->monitor, error, ARG_TENSOR(&frames->values),
                           ARG_BUFFER(tracer->standing), ARG_BUFFER(tracer->rays),
                           ARG(KernelTile, tile), ARG_INT(adds));
}

bool voxel_sums_new(VoxelSums *sums, Device *device, const Geometry *geometry, Range slices,
                    Error *error) {
    Tensor stored;
    const bool ok = tensor_new(&stored, device, DTYPE_FLOAT32,
                               (Shape){3, {geometry->ny, geometry->nx, slices.count}}, error);
    stored = tensor_swap_axes(&stored, 1, 2);
    *sums = (VoxelSums){tensor_swap_axes(&stored, 0, 1), slices, .radius = 2.0 * LONGEST_SIDE};
    return ok && buffer_zero(stored.buffer, error);
}

static Standing standing_for(const Device *device, Backprojection kind) {
    return kind == BY_TRANSPOSE               ? STAND_STEPS
           : device_needs_work_groups(device) ? STAND_SLOPES
                                              : STAND_VIEWS;
}

// This allows for the rounding of buffer_reserve.
int64_t ray_backproject_bytes(const Device *device, int64_t width, Backprojection kind) {
    return (width + BORDER_LINES + OVERRUN) * (int64_t)sizeof(float) *
           (standing_for(device, kind) == STAND_SLOPES ? 4 : 1) * 9 / 8;
}

static Launch lines_launch(const Device *device, const KernelTile *tile, int taps,
                           ShortText *options) {
    const cl_int *voxels = tile->voxels.s;
    Launch launch = {"projector/backproject_lines_cpu.cl", "backproject_lines",
                     .options = options->text};
    if (!device_needs_work_groups(device)) {
        const int side = 8;
        const int depth = 256;
        *options = short_text("-DTAPS=%d -DSIDE=%d -DDEPTH=%d", taps, side, depth);
        launch.groups[0] =
            divide_up(voxels[0], side) * divide_up(voxels[1], side) * divide_up(voxels[2], depth);
        return launch;
    }
    const int run = (int)run_for(voxels[2], taps ? 8 : 4);
    const int pixels[] = {taps ? 2 : 4, taps ? 1 : 2};
    const int warps[] = {
        4, (int)clamp64(device->info.group_items / 128, 1, device->info.is_gpu ? 4 : 1)};
    const int strip = voxels[0] > 256 ? 4 : 1;
    *options = short_text(
        "-DTAPS=%d -DRUN=%d -DPIXELS_X=%d -DPIXELS_Y=%d -DWARPS_X=%d -DWARPS_Y=%d -DSTRIP=%d", taps,
        run, pixels[0], pixels[1], warps[0], warps[1], strip);
    launch.file = "projector/backproject_lines_gpu.cl";
    launch.items[0] = (int64_t)32 * warps[0] * warps[1];
    launch.groups[0] = round_up(divide_up(voxels[0], (int64_t)pixels[0] * warps[0]), strip) *
                       divide_up(voxels[1], (int64_t)pixels[1] * warps[1]) *
                       divide_up(voxels[2], (int64_t)32 * run);
    return launch;
}

// The part of the sums' slices that the frames see, counted from the first of them.
static Range slices_seen(const RayTracer *tracer, Range slices, const FrameTile *frames) {
    const Range seen = rays_slices_for(&tracer->geometry, frames->views, frames->rows);
    const int64_t first = divide_up(max64(seen.start - slices.start, 0), slices.step);
    const int64_t end = divide_up(max64(seen.start + seen.count - slices.start, 0), slices.step);
    return range_of(first, max64(min64(end, slices.count) - first, 0));
}

bool ray_backproject(RayTracer *tracer, const VoxelSums *sums, const FrameTile *frames,
                     Backprojection kind, Error *error) {
    Device *device = tracer->device;
    const Range seen = slices_seen(tracer, sums->slices, frames);
    const int taps = kind == BY_FDK ? 0 : tracer->taps;
    KernelTile tile = describe_tile(tracer, frames, range_narrow(sums->slices, seen));
    tile.voxels.s[3] = (cl_int)sums->slices.count;
    tile.radius = (float)sums->radius + 1;
    if (seen.count == 0) {
        return true;
    }
    if (!tracer->is_upright || (taps && tracer->is_steep) ||
        (device_needs_work_groups(device) &&
         seen.count < (taps ? FEWEST_IN_A_GPU_LINE / 2 : FEWEST_IN_A_GPU_LINE))) {
        const ShortText options =
            short_text("%s -DTAPS=%d", tensor_input_option(frames->values.dtype), taps > 0);
        const int64_t patches = seen.count * divide_up(tile.voxels.s[0], PATCH_WRITTEN) *
                                divide_up(tile.voxels.s[1], PATCH_READ);
        const Launch launch =
            taps || device_needs_work_groups(device)
                ? launch_lines("projector/backproject_voxels.cl", "backproject_voxels",
                               options.text, patches, 1)
                : (Launch){"projector/backproject_patches_cpu.cl", "backproject_patches",
                           .options = options.text, .groups = {patches}};
        return LAUNCH_IN_PARTS(
            device, &launch, (taps ? COST_OF_A_GATHER : 4 * COST_OF_AN_UPDATE) * updates_of(&tile),
            &tracer->monitor, error, ARG_BUFFER(sums->values.buffer), ARG_LONG(seen.start),
            ARG_TENSOR(&frames->values), ARG_BUFFER(tracer->rays), ARG(KernelTile, tile));
    }
    // FDK's kernels weigh by the square of the rows for each slice, in place of the magnification.
    const double gain = taps ? 1 : pow(tracer->geometry.rays->up.z / tile.corner.s[3], 2);
    ShortText options = {""};
    const Launch launch = lines_launch(device, &tile, taps, &options);
    return stand(tracer, &frames->values, standing_for(device, kind), &tile, error) &&
           LAUNCH_IN_PARTS(device, &launch, COST_OF_AN_UPDATE * updates_of(&tile), &tracer->monitor,
                           error, ARG_BUFFER(sums->values.buffer), ARG_LONG(seen.start),
                           ARG_BUFFER(tracer->standing), ARG_BUFFER(tracer->rays),
                           ARG(KernelTile, tile), ARG_FLOAT(gain));
}

bool voxels_finish(const Tensor *to, const Tensor *from, Range slices, VoxelFinish finish,
                   Error *error) {
    const int64_t *dims = to->layout.shape.dims;
    const cl_int4 size = {{(cl_int)dims[0], (cl_int)dims[1], (cl_int)dims[2]}};
    const Launch launch = launch_in_patches("finish_voxels", NULL, dims[1], dims[2], dims[0]);
    return LAUNCH(to->buffer->device, &launch, error, ARG_TENSOR(to), ARG_TENSOR(from),
                  ARG(cl_int4, size), ARG_FLOAT(finish.scale), ARG_BUFFER(finish.mask),
                  ARG_INT2(slices.start, slices.step));
}

Buffer *ray_mask(Device *device, const Geometry *geometry, double *radius, Error *error) {
    Coverage coverage;
    cl_long *limits = coverage_find(geometry, &coverage, error)
                          ? allocate(geometry->nz, sizeof *limits, error)
                          : NULL;
    *radius = 0;
    for (int64_t z = 0; limits && z < geometry->nz; z++) {
        const double own = fmin(covered_radius(geometry, &coverage, z),
                                (double)min64(geometry->nx, geometry->ny) / 2);
        limits[z] = own < 0 ? -1 : (cl_long)(4 * own * own);
        *radius = fmax(*radius, own);
    }
    Buffer *mask =
        limits ? buffer_from(device, limits, geometry->nz * (int64_t)sizeof *limits, error) : NULL;
    free(limits);
    coverage_release(&coverage);
    return mask;
}
