#include "lib/sim/phantom.h"

#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

const char *const PHANTOM_NAMES[] = {"shepp-logan", "disc", NULL};

typedef struct {
    cl_float density, x, y, z, radius_x, radius_y, radius_z, turn_degrees;
} Ellipsoid;

// Shepp and Logan's head with Toft's contrasts, upright when y runs down. Every ellipsoid is
// centred on the middle slice, which is therefore the familiar picture.
static const Ellipsoid SHEPP_LOGAN[] = {
    {1.0F, 0, 0, 0, 0.69F, 0.92F, 0.9F, 0},
    {-0.8F, 0, 0.0184F, 0, 0.6624F, 0.874F, 0.87F, 0},
    {-0.2F, 0.22F, 0, 0, 0.11F, 0.31F, 0.5F, 18},
    {-0.2F, -0.22F, 0, 0, 0.16F, 0.41F, 0.6F, -18},
    {0.1F, 0, -0.35F, 0, 0.21F, 0.25F, 0.6F, 0},
    {0.1F, 0, -0.1F, 0, 0.046F, 0.046F, 0.2F, 0},
    {0.1F, 0, 0.1F, 0, 0.046F, 0.046F, 0.2F, 0},
    {0.1F, -0.08F, 0.605F, 0, 0.046F, 0.023F, 0.1F, 0},
    {0.1F, 0, 0.606F, 0, 0.023F, 0.023F, 0.1F, 0},
    {0.1F, 0.06F, 0.605F, 0, 0.023F, 0.046F, 0.1F, 0},
};
static const Ellipsoid DISC[] = {{1, 0, 0, 0, 0.8F, 0.8F, 1e9F, 0}};

static const struct {
    const Ellipsoid *ellipsoids;
    size_t count;
    double attenuation; // per half-width; lets about a fifth of the beam through the thickest part
} OBJECTS[] = {
    [PHANTOM_SHEPP_LOGAN] = {SHEPP_LOGAN, COUNT_OF(SHEPP_LOGAN), 3},
    [PHANTOM_DISC] = {DISC, COUNT_OF(DISC), 1},
};

typedef struct {
    Buffer *ellipsoids, *turns;
} ObjectTables;

static bool upload_object(Device *device, PhantomKind kind, ObjectTables *tables, Error *error) {
    const int64_t count = (int64_t)OBJECTS[kind].count;
    double turns[COUNT_OF(SHEPP_LOGAN)][2];
    for (int64_t i = 0; i < count; i++) {
        double turn = OBJECTS[kind].ellipsoids[i].turn_degrees * M_PI / 180;
        turns[i][0] = cos(turn);
        turns[i][1] = sin(turn);
    }
    return (tables->ellipsoids = buffer_from(device, OBJECTS[kind].ellipsoids,
                                             count * (int64_t)sizeof(Ellipsoid), error)) &&
           (tables->turns = buffer_from_doubles(device, turns[0], 2 * count, error));
}

static void free_object(const ObjectTables *tables) {
    buffer_free(tables->ellipsoids);
    buffer_free(tables->turns);
}

bool phantom_render(const Phantom *phantom, const Tensor *out, int64_t first, Error *error) {
    Device *device = out->buffer->device;
    const int64_t *dims = out->layout.shape.dims;
    const Launch launch =
        launch_lines("sim/simulate.cl", "phantom", NULL, dims[0] * dims[1], dims[2]);
    ObjectTables tables = {0};
    bool ok = upload_object(device, phantom->kind, &tables, error) &&
              LAUNCH(device, &launch, error, ARG_TENSOR(out), ARG_BUFFER(tables.ellipsoids),
                     ARG_BUFFER(tables.turns), ARG_INT(OBJECTS[phantom->kind].count),
                     ARG_INT(first), ARG_INT(phantom->slices), ARG_INT2(dims[2], dims[1]),
                     ARG_FLOAT(phantom->noise), ARG(cl_ulong, phantom->seed));
    free_object(&tables);
    return ok;
}

// For each frame: the ray of its first pixel, as a point and a direction, and how both change from
// one column and from one row to the next. The object's half-sizes are the units along the axes.
static Buffer *upload_rays(Device *device, const Geometry *geometry, Range frames, Error *error) {
    const Orbit parallel = {.center = geometry->rays ? 0 : geometry->centers[0],
                            .center_row = (double)(geometry->height - 1) / 2,
                            .column_pitch = 1,
                            .row_pitch = 1};
    const double u = -(double)(geometry->width - 1) / 2;
    const double v = -(double)(geometry->height - 1) / 2;
    double *table = allocate(frames.count, 6 * sizeof(double[4]), error);
    for (int64_t i = 0; table && i < frames.count; i++) {
        const ViewRays view = geometry->rays
                                  ? geometry->rays[frames.start + i]
                                  : orbit_view(&parallel, geometry->angles[frames.start + i],
                                               geometry->width, geometry->height);
        const Vector vectors[] = {vector_step(vector_step(view.origin, u, view.across), v, view.up),
                                  view.across,
                                  view.up,
                                  view_direction(&view, u, v),
                                  vector_scaled(view.across, view.spread),
                                  vector_scaled(view.up, view.spread)};
        for (int64_t k = 0; k < 6; k++) {
            double *own = table + (6 * i + k) * 4;
            own[0] = 2 * vectors[k].x / (double)geometry->nx;
            own[1] = 2 * vectors[k].y / (double)geometry->ny;
            own[2] = 2 * vectors[k].z / (double)geometry->nz;
        }
    }
    Buffer *buffer = table ? buffer_from_doubles(device, table, 24 * frames.count, error) : NULL;
    free(table);
    return buffer;
}

bool simulate_frames(const SimulatedScan *scan, FrameKind frames, const Tensor *out, int64_t first,
                     Error *error) {
    Device *device = out->buffer->device;
    const int64_t *dims = out->layout.shape.dims;
    const Launch launch =
        launch_lines("sim/simulate.cl", "expose", NULL, dims[0] * dims[1], dims[2]);
    ObjectTables tables = {0};
    Buffer *rays = NULL;
    bool ok = upload_object(device, scan->kind, &tables, error) &&
              (frames != FRAMES_PROJECTIONS ||
               (rays = upload_rays(device, &scan->geometry, range_of(first, dims[0]), error))) &&
              LAUNCH(device, &launch, error, ARG_TENSOR(out), ARG_BUFFER(tables.ellipsoids),
                     ARG_BUFFER(tables.turns), ARG_INT(OBJECTS[scan->kind].count), ARG_BUFFER(rays),
                     ARG_INT(first), ARG_INT2(dims[2], dims[1]),
                     ARG_FLOAT((double)scan->geometry.nz / (double)scan->geometry.nx),
                     ARG_FLOAT(OBJECTS[scan->kind].attenuation), ARG_FLOAT(frames != FRAMES_DARKS),
                     ARG_FLOAT(scan->noise), ARG_FLOAT(scan->stripes), ARG(cl_ulong, scan->seed),
                     ARG_INT(frames));
    buffer_free(rays);
    free_object(&tables);
    return ok;
}

double simulated_attenuation(PhantomKind kind, int64_t width) {
    return OBJECTS[kind].attenuation * 2 / (double)width;
}
