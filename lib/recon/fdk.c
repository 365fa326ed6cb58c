#include "lib/recon/fdk.h"

#include "lib/base/system.h"
#include "lib/geometry/coverage.h"
#include "lib/prep/view_filter.h"

#include <stdlib.h>

#define ARC_TAPER (M_PI / 15)
#define ROW_TAPER 0.5 // of the detector's height

// Mirrors Weighing in kernels/recon/fdk_weights.cl, which explains the members.
typedef struct {
    cl_float2 turn, center, first, row_edges;
    cl_float row_pitch, shear, spread, rise, arc, arc_taper, row_taper;
    cl_int first_view;
} Weighing;

struct Fdk {
    Geometry given;
    // The frames are resampled to this detector. It is not tilted, its rows run along the source's
    // path, and it reaches equally far to both sides if the given one is offset.
    Geometry aligned;
    ViewRays *rays;
    int64_t added_left; // columns
    Weighing weighing;
    ShortText options;
    RayTracer tracer;
    ViewFilter *filter;
    Buffer *views, *columns, *weighed;
};

// The slope of the source's path on the detector.
static double shear_of(const Orbit *orbit) {
    return -orbit->rise * orbit->spread;
}

// From the axis to the middle of the detector, in columns.
static double offset_of(const Geometry *geometry) {
    return (double)(geometry->width - 1) / 2 - geometry->orbit.center;
}

// The filter spreads the data past an offset detector's near edge, and the far side needs that.
static int64_t added_columns(const Geometry *geometry) {
    return geometry->uses_far_side
               ? min64((int64_t)ceil(2 * fabs(offset_of(geometry))), geometry->width)
               : 0;
}

TileNeeds fdk_needs(const Device *device, const Geometry *geometry) {
    const int64_t width = geometry->width + added_columns(geometry);
    return (TileNeeds){orbit_filter_margin(&geometry->orbit, geometry->width),
                       ray_backproject_bytes(device, width, BY_FDK) +
                           width * (int64_t)sizeof(float) * 9 / 8};
}

int64_t fdk_bytes(const Device *device, const Geometry *geometry) {
    Geometry wide = *geometry;
    wide.width += added_columns(geometry);
    return ray_table_bytes(geometry) + view_filter_bytes(device, &wide, packing_unmixed(1)) +
           (2 * wide.view_count + 4 * wide.width) * (int64_t)sizeof(float);
}

static bool align_detector(Fdk *self, Error *error) {
    Geometry *aligned = &self->aligned;
    const int64_t added = added_columns(&self->given);
    self->added_left = offset_of(&self->given) > 0 ? added : 0;
    *aligned = self->given;
    aligned->width += added;
    aligned->orbit.center += (double)self->added_left;
    aligned->orbit.tilt = 0;
    aligned->orbit.shear = shear_of(&aligned->orbit);
    if ((self->rays = allocate(aligned->view_count, sizeof *self->rays, error))) {
        rays_follow_orbit(aligned, self->rays);
    }
    return self->rays != NULL;
}

static Buffer *upload_views(Device *device, const Geometry *geometry, const Coverage *coverage,
                            HeldOut held, Error *error) {
    const double gain = cos(geometry->orbit.lean) / geometry->orbit.column_pitch *
                        (held.period ? (double)held.period / (double)(held.period - 1) : 1);
    double *table = allocate(2 * geometry->view_count, sizeof *table, error);
    for (int64_t view = 0; table && view < geometry->view_count; view++) {
        table[2 * view] = coverage->places[view];
        table[2 * view + 1] = is_held_out(held, view) ? 0 : gain * coverage->steps[view];
    }
    Buffer *buffer =
        table ? buffer_from_doubles(device, table, 2 * geometry->view_count, error) : NULL;
    free(table);
    return buffer;
}

// `across` is in voxels from the axis, towards the far side.
static double column_trust(const Coverage *coverage, double across) {
    const double t = fmin(fmax(1 + across / coverage->near_side, 0), 1);
    return coverage->is_offset ? t * t * (3 - 2 * t) : 1;
}

static Buffer *upload_columns(Device *device, const Fdk *self, const Coverage *coverage,
                              Error *error) {
    const Orbit *orbit = &self->aligned.orbit;
    const double far = offset_of(&self->given) > 0 ? 1 : -1;
    double *table = allocate(4 * self->aligned.width, sizeof *table, error);
    for (int64_t column = 0; table && column < self->aligned.width; column++) {
        const double across = ((double)column - orbit->center) * orbit->column_pitch;
        double *own = table + 4 * column;
        own[0] = atan(across * orbit->spread);
        own[1] = pow(cos(own[0]), 2);
        own[2] = column_trust(coverage, far * across);
        own[3] = column_trust(coverage, -far * across);
    }
    Buffer *buffer =
        table ? buffer_from_doubles(device, table, 4 * self->aligned.width, error) : NULL;
    free(table);
    return buffer;
}

static void describe_weighing(Fdk *self, const Coverage *coverage) {
    const Orbit *orbit = &self->given.orbit;
    const Arc arc = coverage->arc;
    const double row_pitch = orbit->row_pitch / orbit->column_pitch;
    const double bottom = -(orbit->center_row + 0.5) * row_pitch;
    const double height = (double)self->given.height * row_pitch;
    const double rise = orbit->rise / orbit->column_pitch;
    // A line is seen again only as long as it stays on the detector.
    const double reach = fmin(arc.length, height / fabs(rise));
    self->weighing = (Weighing){{{(float)cos(orbit->tilt), (float)sin(orbit->tilt)}},
                                .row_edges = {{(float)bottom, (float)(bottom + height)}},
                                .row_pitch = (float)row_pitch,
                                .shear = (float)shear_of(orbit),
                                .spread = (float)(orbit->spread * orbit->column_pitch),
                                .rise = (float)rise,
                                .arc = (float)arc.length,
                                .arc_taper = (float)ARC_TAPER,
                                .row_taper = (float)(ROW_TAPER * height)};
    self->options = short_text("-DHALF_TURNS=%d -DHELIX=%d -DRESAMPLES=%d",
                               arc.is_full ? 0
                               : rise == 0 ? 1
                                           : (int)(reach / M_PI) + 1,
                               rise != 0, orbit->tilt != 0 || rise != 0);
}

static bool design_filter(Fdk *self, Device *device, const FdkDesign *design, Error *error) {
    double *response = filter_response(design->filter, design->cutoff,
                                       view_filter_length(self->aligned.width), error);
    const ViewFilterDesign ramp = {response, .extend_edges = true};
    self->filter =
        response ? view_filter_new(device, &self->aligned, packing_unmixed(1), &ramp, error) : NULL;
    free(response);
    return self->filter != NULL;
}

Fdk *fdk_new(Device *device, const Geometry *geometry, const FdkDesign *design, Error *error) {
    Fdk *self = allocate(1, sizeof *self, error);
    if (!self) {
        return NULL;
    }
    Coverage coverage;
    self->given = *geometry;
    const bool ok =
        coverage_find(geometry, &coverage, error) && align_detector(self, error) &&
        ray_tracer_open(&self->tracer, device, &self->aligned, error) &&
        design_filter(self, device, design, error) &&
        (self->views = upload_views(device, geometry, &coverage, design->held, error)) &&
        (self->columns = upload_columns(device, self, &coverage, error));
    self->tracer.monitor = design->monitor;
    describe_weighing(self, &coverage);
    coverage_release(&coverage);
    if (!ok) {
        fdk_free(self);
    }
    return ok ? self : NULL;
}

void fdk_free(Fdk *fdk) {
    if (fdk) {
        buffer_free(fdk->weighed);
        buffer_free(fdk->columns);
        buffer_free(fdk->views);
        view_filter_free(fdk->filter);
        ray_tracer_close(&fdk->tracer);
        free(fdk->rays);
        free(fdk);
    }
}

// The aligned rows that see the slices. They go a little past the detector, so that a voxel on the
// outer half of an edge row has its whole value.
static Range aligned_rows(const Fdk *self, const FrameTile *frames, Range slices) {
    const int64_t beyond = orbit_filter_margin(&self->given.orbit, self->given.width) / 2;
    const Range seen = rays_rows_for(&self->aligned, frames->views, slices);
    const int64_t first = max64(seen.start, frames->rows.start - beyond);
    return range_of(first, max64(min64(seen.start + seen.count,
                                       frames->rows.start + frames->rows.count + beyond) -
                                     first,
                                 0));
}

static bool add_tile(void *state, const VoxelSums *sums, const FrameTile *frames, Error *error) {
    Fdk *self = state;
    Device *device = self->tracer.device;
    const Orbit *orbit = &self->given.orbit;
    FrameTile tile = {.views = frames->views, .rows = aligned_rows(self, frames, sums->slices)};
    const Shape shape = {3, {tile.views.count, tile.rows.count, self->aligned.width}};
    const int64_t lines = shape.dims[0] * shape.dims[1];
    if (lines == 0 || !buffer_reserve(&self->weighed, device,
                                      shape_count(&shape) * (int64_t)sizeof(float), error)) {
        return lines == 0;
    }
    tile.values = tensor_dense(self->weighed, DTYPE_FLOAT32, shape);
    Weighing weighing = self->weighing;
    weighing.center = (cl_float2){
        {(float)orbit->center, (float)(orbit->center_row - (double)frames->rows.start)}};
    weighing.first =
        (cl_float2){{(float)-self->aligned.orbit.center,
                     (float)(((double)tile.rows.start - orbit->center_row) * weighing.row_pitch)}};
    weighing.first_view = (cl_int)tile.views.start;
    const Launch launch = launch_lines("recon/fdk_weights.cl", "weigh_frames", self->options.text,
                                       lines, shape.dims[2]);
    return LAUNCH(device, &launch, error, ARG_BUFFER(self->weighed),
                  ARG_INT2(shape.dims[2], shape.dims[1]), ARG_TENSOR(&frames->values),
                  ARG_INT2(self->given.width, frames->rows.count),
                  ARG_INT2(-self->added_left, tile.rows.start - frames->rows.start),
                  ARG_BUFFER(self->views), ARG_BUFFER(self->columns), ARG(Weighing, weighing)) &&
           view_filter_lines(self->filter, self->weighed, lines, error) &&
           ray_backproject(&self->tracer, sums, &tile, BY_FDK, error);
}

TileAdder fdk_adder(Fdk *fdk) {
    return (TileAdder){add_tile, fdk};
}
