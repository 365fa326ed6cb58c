// The projector on NVIDIA's matrix units.

#include "lib/projector/direct_parts.h"

#include <math.h>

#define PACKING_FILE "projector/pack_halves.cl"
#define TILE_X 32 // mirror kernels/projector/backproject_half.cl
#define TILE_Y 16
#define ELEMENT_BYTES ((int64_t)sizeof(cl_half) * BLOCK_GROUPS * FULL_LANES)

static int64_t block_count(Packing packing) {
    return divide_up(packing.groups, BLOCK_GROUPS);
}

// A bundle reads four pixels at a time.
static int64_t image_pitch(int64_t extent) {
    return round_up(extent + 3, 4);
}

int64_t halves_bytes(const Geometry *geometry, Packing packing, bool adjoint_only) {
    const int64_t image = max64(image_pitch(geometry->nx) * round_up(geometry->ny, 2),
                                image_pitch(geometry->ny) * round_up(geometry->nx, 2));
    return block_count(packing) * ELEMENT_BYTES *
           max64(geometry->view_count * geometry->width, adjoint_only ? 0 : image);
}

bool halves_measure(const Projector *projector, const Buffer *values, int64_t count, Error *error) {
    const int64_t items = round_up(count / 32 + 1, 128);
    const Launch launch =
        launch_lines(PACKING_FILE, "find_largest", NULL, projector->packing.groups, items);
    return buffer_zero(projector->largest, error) &&
           LAUNCH(projector->device, &launch, error, ARG_BUFFER(projector->largest),
                  ARG_BUFFER(values), ARG_LONG(count), ARG_INT(items));
}

// Mirrors the options of kernels/projector/project_half.cl.
typedef struct {
    int columns, warps_across, warps_down;
} WarpLayout;

// The closer the views are in angle, the more views and the fewer columns a warp takes.
static WarpLayout choose_warp_layout(const Geometry *geometry) {
    const double drift =
        0.4 * M_PI * (double)max64(geometry->nx, geometry->ny) / (double)geometry->view_count;
    return drift < 2.2 ? (WarpLayout){4, 1, 8}
           : drift < 9 ? (WarpLayout){8, 2, 8}
                       : (WarpLayout){16, 2, 8};
}

bool halves_project(const Projector *projector, Buffer *sinogram, const Buffer *image,
                    const ViewSubset *subset, Error *error) {
    const Geometry *geometry = &projector->geometry;
    const int64_t blocks = block_count(projector->packing);
    const int64_t pitch = image_pitch(subset->extent);
    const WarpLayout shape = choose_warp_layout(geometry);
    const ShortText options = short_text("-DCOLUMNS=%d -DWARPS_ACROSS=%d -DWARPS_DOWN=%d",
                                         shape.columns, shape.warps_across, shape.warps_down);
    const Launch pack =
        launch_lines(PACKING_FILE, "pack_image", NULL,
                     blocks * divide_up(subset->lines, 2) * BLOCK_GROUPS, 4 * pitch);
    const Launch launch = {
        "projector/project_half.cl", "project", options.text,
        .groups = {divide_up(geometry->width, (int64_t)shape.columns * shape.warps_across),
                   divide_up(subset->end - subset->first,
                             (int64_t)16 / shape.columns * shape.warps_down),
                   blocks},
        .items = {(int64_t)32 * shape.warps_across, shape.warps_down}};
    const KernelArgument arguments[] = {PROJECTION_ARGUMENTS(projector, sinogram, subset),
                                        ARG_INT(pitch), ARG_BUFFER(projector->largest),
                                        ARG_INT(projector->packing.groups)};
    return LAUNCH(projector->device, &pack, error, ARG_BUFFER(projector->staged), ARG_BUFFER(image),
                  ARG_BUFFER(projector->largest), ARG_INT(projector->packing.groups),
                  ARG_INT(subset->extent), ARG_INT(subset->lines), ARG_INT(pitch),
                  ARG(cl_int2, subset->steps)) &&
           projector_launch(projector, launch,
                            (subset->end - subset->first) * geometry->width * subset->lines,
                            &subset->monitor, arguments, COUNT_OF(arguments), error);
}

bool halves_backproject(const Projector *projector, Buffer *image, const Buffer *sinogram,
                        Error *error) {
    const Geometry *geometry = &projector->geometry;
    const int64_t blocks = block_count(projector->packing);
    const Launch pack = launch_lines(PACKING_FILE, "pack_views", NULL,
                                     blocks * geometry->view_count, 8 * geometry->width);
    const Launch launch = {
        "projector/backproject_half.cl", "backproject",
        .groups = {divide_up(geometry->nx, TILE_X), divide_up(geometry->ny, TILE_Y), blocks},
        .items = {256}};
    const KernelArgument arguments[] = {
        BACKPROJECTION_ARGUMENTS(projector, image, projector->staged),
        ARG_BUFFER(projector->largest), ARG_INT(projector->packing.groups)};
    return LAUNCH(projector->device, &pack, error, ARG_BUFFER(projector->staged),
                  ARG_BUFFER(sinogram), ARG_BUFFER(projector->largest),
                  ARG_INT(projector->packing.groups), ARG_INT(geometry->view_count),
                  ARG_INT(geometry->width)) &&
           projector_launch(projector, launch, geometry->view_count * geometry->nx * geometry->ny,
                            &projector->options.monitor, arguments, COUNT_OF(arguments), error);
}
