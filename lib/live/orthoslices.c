#include "lib/live/orthoslices.h"

#include "lib/base/digest.h"
#include "lib/device/launch.h"
#include "lib/prep/view_filter.h"
#include "lib/scan/describe.h"
#include "lib/scan/part.h"

#include <math.h>
#include <stdlib.h>

#define MOST_TILE_VIEWS 128
#define WIDEST_STEP (M_PI / 9) // Views that are further apart do not follow each other round.

// Mirrors Slicing in kernels/live/orthoslices.cl.
typedef struct {
    cl_float2 center;
    cl_float spread, sign, scale;
    cl_int views, rows, width, side;
} Slicing;

typedef struct {
    Orthoslices *slices;
    Scan *scan;
    Range window;
    uint64_t basis;
    ViewFilter *filter;
    Buffer *prepared;
    ScanPart part;
} Update;

typedef struct {
    Update *update;
    Range views;
    float sign;
} Tile;

static double step_before(const double *angles, int64_t view) {
    return fabs(remainder(angles[view] - angles[view - 1], 2 * M_PI));
}

double angles_travelled(const double *angles, int64_t count) {
    double sum = 0;
    for (int64_t view = 1; view < count; view++) {
        sum += step_before(angles, view);
    }
    return count > 1 ? sum * (double)count / (double)(count - 1) : 0;
}

static Range latest_views(const Angles *angles, double reach) {
    const double step = angles_travelled(angles->radians, angles->count) / (double)angles->count;
    int64_t first = angles->count - 1;
    for (double sum = 0; first > 0; first--) {
        sum += step_before(angles->radians, first);
        if (sum > reach - step / 2 && step < WIDEST_STEP) {
            break;
        }
    }
    return range_of(first, angles->count - first);
}

static uint64_t digest_frames(uint64_t digest, const Source *frames, int64_t count) {
    for (int64_t i = 0; frames->file && frames->whole.ndim == 3 && i < count; i++) {
        digest = digest_bytes(digest, &(uint64_t){reader_frame_identity(frames->file, i)},
                              sizeof digest);
    }
    return digest;
}

// Of the first views. Angles are rounded, since those of a range change in their last bits.
static uint64_t basis_of(const Scan *scan, int64_t views) {
    const ScanInfo *info = &scan->info;
    const double facts[] = {scan->spec.center.values[0], scan->spec.tilt_deg,
                            info->found->direction, (double)scan->geometry.width,
                            (double)scan->geometry.height};
    uint64_t digest = digest_bytes(DIGEST_START, facts, sizeof facts);
    for (int64_t view = 0; view < views; view++) {
        digest = digest_bytes(digest, &(float){(float)info->projections.angles.radians[view]},
                              sizeof(float));
    }
    digest = digest_frames(digest, &info->projections.frames, views);
    digest = digest_frames(digest, &info->fields.flats, info->fields.flats.whole.dims[0]);
    return digest_frames(digest, &info->fields.darks, info->fields.darks.whole.dims[0]);
}

static Slicing slicing_of(const Tile *tile) {
    const Scan *scan = tile->update->scan;
    const BeamSetup *beam = &scan->info.beam.setup;
    const double binning = (double)scan->spec.binning;
    const double row = is_cone(beam->cone) ? (beam->center_row - (binning - 1) / 2) / binning
                                           : (double)(scan->geometry.height - 1) / 2;
    return (Slicing){
        {{(float)((scan->spec.center.values[0] - (binning - 1) / 2) / binning), (float)row}},
        is_cone(beam->cone) ? (float)(binning * beam->cone.pixel_mm / beam->cone.source_detector_mm)
                            : 0,
        tile->sign,
        (float)(scan_value_scale(scan) * M_PI / (double)tile->update->window.count),
        (cl_int)tile->views.count,
        (cl_int)scan->geometry.height,
        (cl_int)scan->geometry.width,
        (cl_int)tile->update->slices->sums.layout.shape.dims[2]};
}

static bool add_tile(void *state, const Slab *slab, Error *error) {
    const Tile *tile = state;
    Update *update = tile->update;
    const ScanInfo *info = &update->scan->info;
    Device *device = update->scan->plan->device;
    const Slicing slicing = slicing_of(tile);
    const Shape shape = {3, {slicing.views, slicing.rows, slicing.width}};
    double turns[2 * MOST_TILE_VIEWS];
    for (int64_t i = 0; i < tile->views.count; i++) {
        const double angle =
            info->found->direction * info->projections.angles.radians[tile->views.start + i];
        turns[2 * i] = cos(angle);
        turns[2 * i + 1] = sin(angle);
    }
    if (!buffer_reserve(&update->prepared, device, shape_count(&shape) * (int64_t)sizeof(float),
                        error)) {
        return false;
    }
    const Tensor views = tensor_dense(update->prepared, DTYPE_FLOAT32, shape);
    const Launch launch = launch_lines("live/orthoslices.cl", "add_to_orthoslices", NULL,
                                       3 * (int64_t)slicing.side, slicing.side);
    Buffer *table = buffer_from_doubles(device, turns, 2 * tile->views.count, error);
    const bool ok =
        table &&
        scan_part_prepare_tile(&update->part, slab->inputs, tile->views, range_of(0, slicing.rows),
                               0, &views, error) &&
        view_filter_lines(update->filter, update->prepared, shape.dims[0] * shape.dims[1], error) &&
        LAUNCH(device, &launch, error, ARG_BUFFER(update->slices->sums.buffer),
               ARG_BUFFER(update->slices->shown.buffer), ARG_BUFFER(update->prepared),
               ARG_BUFFER(table), ARG(Slicing, slicing));
    buffer_free(table);
    return ok;
}

static int64_t tile_bytes(void *state, int64_t rows) {
    (void)rows;
    const Tile *tile = state;
    const Geometry *geometry = &tile->update->scan->geometry;
    ScanPart part = tile->update->part;
    part.preparation.view_count = tile->views.count;
    return scan_part_bytes(&part, geometry->height) +
           buffer_reserved_bytes(tile->views.count * geometry->height * geometry->width *
                                 (int64_t)sizeof(float));
}

static bool settle_tile(void *state, Pass *pass, Error *error) {
    (void)error;
    const Tile *tile = state;
    ScanPart *part = &tile->update->part;
    const Range rows = range_of(0, tile->update->scan->geometry.height);
    *part = scan_part(tile->update->scan, rows);
    part->faults = NULL;
    const Source views = source_narrow(&part->frames, 0, tile->views);
    pass->sources[0] = source_narrow(&views, 1, scan_part_raw_rows(part, rows));
    if (part->fields.field) {
        pass->sources[1] = source_narrow(&part->fields, 1, scan_part_raw_rows(part, rows));
    }
    pass->task = (SlabTask){state, add_tile, tile_bytes, .is_undivided = true};
    return true;
}

static bool plan_tiles(Update *update, int64_t first, int64_t end, float sign, Error *error) {
    const Scan *scan = update->scan;
    const int64_t view_bytes = 16 * scan->raw.preparation.width * scan->info.rows.all;
    const int64_t most = clamp64(min64(scan->plan->device->budget.limit / 8, 2 * GIB) / view_bytes,
                                 1, MOST_TILE_VIEWS);
    for (; first < end; first += most) {
        Tile *tile = plan_allocate(scan->plan, 1, sizeof *tile, error);
        if (!tile) {
            return false;
        }
        *tile = (Tile){update, range_of(first, min64(most, end - first)), sign};
        if (!plan_add(scan->plan, &(Pass){tile, .settle = settle_tile}, error)) {
            return false;
        }
    }
    return true;
}

static bool finish_update(void *state, Pass *pass, Error *error) {
    (void)pass, (void)error;
    const Update *update = state;
    update->slices->views = update->window;
    update->slices->basis = update->basis;
    return true;
}

static void release_update(void *state) {
    const Update *update = state;
    view_filter_free(update->filter);
    buffer_free(update->prepared);
}

static bool start_afresh(Orthoslices *slices, const Scan *scan, Error *error) {
    const int64_t side = max64(scan->geometry.width, scan->geometry.height);
    const Shape shape = {3, {3, side, side}};
    orthoslices_release(slices);
    return tensor_new(&slices->sums, scan->plan->device, DTYPE_FLOAT32, shape, error) &&
           tensor_new(&slices->shown, scan->plan->device, DTYPE_FLOAT32, shape, error) &&
           buffer_zero(slices->sums.buffer, error);
}

bool orthoslices_plan(Orthoslices *slices, Scan *scan, FilterKind filter, double cutoff,
                      bool *changes, Error *error) {
    const Angles *angles = &scan->info.projections.angles;
    const Range window =
        latest_views(angles, is_cone(scan->info.beam.setup.cone) ? 2 * M_PI : M_PI);
    Range held = slices->views;
    const int64_t end = held.start + held.count;
    const bool goes_on = held.count > 0 && end <= angles->count &&
                         slices->basis == basis_of(scan, end) && window.start >= held.start &&
                         2 * (window.start - held.start) < held.count;
    if (!(*changes = !goes_on || end < angles->count)) {
        return true;
    }
    Update *update = plan_allocate_state(scan->plan, sizeof *update, release_update, error);
    double *response =
        update ? filter_response(filter, cutoff, view_filter_length(scan->geometry.width), error)
               : NULL;
    if (response) {
        *update = (Update){
            slices, scan, window, basis_of(scan, angles->count),
            .filter = view_filter_new(scan->plan->device, &scan->geometry, packing_unmixed(1),
                                      &(ViewFilterDesign){response, .extend_edges = true}, error)};
    }
    free(response);
    slices->views.count = 0;
    return update && update->filter &&
           (goes_on ? plan_tiles(update, held.start, window.start, -1, error)
                    : start_afresh(slices, scan, error)) &&
           plan_tiles(update, goes_on ? end : window.start, angles->count, 1, error) &&
           plan_add_step(scan->plan, finish_update, update, error);
}

void orthoslices_release(Orthoslices *slices) {
    buffer_free(slices->sums.buffer);
    buffer_free(slices->shown.buffer);
    *slices = (Orthoslices){0};
}
