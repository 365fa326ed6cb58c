#include "lib/projector/direct_views.h"

#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    cl_long half_step_x, half_step_y;
    cl_float step_x, step_y, sharpness;
    cl_int direction;
} BackView;

typedef struct {
    cl_long origin, per_column, per_line;
    cl_float length;
    cl_int index;
} RayView;

static cl_long fixed(double value) {
    return llround(value * 0x1p32);
}

// Uploads and frees `rows`, which may be NULL after a failure.
static Buffer *upload_table(Device *device, void *rows, int64_t count, size_t size, Error *error) {
    Buffer *table = rows ? buffer_from(device, rows, count * (int64_t)size, error) : NULL;
    free(rows);
    return table;
}

Buffer *back_view_table(Device *device, const Geometry *geometry, bool plain_linear, Error *error) {
    BackView *views = allocate(geometry->view_count, sizeof *views, error);
    for (int64_t i = 0; views && i < geometry->view_count; i++) {
        int direction = cos(geometry->angles[i]) < 0 ? -1 : 1;
        double step_x = direction * cos(geometry->angles[i]);
        double step_y = -direction * sin(geometry->angles[i]);
        double half_width = plain_linear ? 1 : fmax(step_x, fabs(step_y));
        views[i] = (BackView){fixed(step_x / 2), fixed(step_y / 2),       (float)step_x,
                              (float)step_y,     (float)(1 / half_width), direction};
    }
    return upload_table(device, views, geometry->view_count, sizeof *views, error);
}

// Solves u - center = along * (position - middle) + between * (line - middle line) for position.
static RayView ray_view(double along, double between, int64_t extent, int64_t lines,
                        int64_t index) {
    double slope = -between / along;
    return (RayView){fixed(((double)(extent - 1) - slope * (double)(lines - 1)) / 2),
                     fixed(1 / along), fixed(slope), (float)fabs(1 / along), (cl_int)index};
}

static int compare_slopes(const void *a, const void *b) {
    cl_long x = ((const RayView *)a)->per_line;
    cl_long y = ((const RayView *)b)->per_line;
    return (x > y) - (x < y);
}

Buffer *ray_view_table(Device *device, const Geometry *geometry, int64_t *shallow_count,
                       Error *error) {
    const int64_t count = geometry->view_count;
    RayView *views = allocate(count, sizeof *views, error);
    if (!views) {
        return NULL;
    }
    int64_t shallow = 0;
    int64_t steep = count;
    for (int64_t i = 0; i < count; i++) {
        double step_x = cos(geometry->angles[i]);
        double step_y = -sin(geometry->angles[i]);
        if (fabs(step_x) >= fabs(step_y)) {
            views[shallow++] = ray_view(step_x, step_y, geometry->nx, geometry->ny, i);
        } else {
            views[--steep] = ray_view(step_y, step_x, geometry->ny, geometry->nx, i);
        }
    }
    qsort(views, (size_t)shallow, sizeof *views, compare_slopes);
    qsort(views + shallow, (size_t)(count - shallow), sizeof *views, compare_slopes);
    *shallow_count = shallow;
    return upload_table(device, views, count, sizeof *views, error);
}

Buffer *center_table(Device *device, const Geometry *geometry, Packing packing, Error *error) {
    cl_long *centers = allocate(packing.groups, sizeof *centers, error);
    for (int64_t group = 0; centers && group < packing.groups; group++) {
        centers[group] = fixed(geometry->centers[group * packing.lanes]);
    }
    return upload_table(device, centers, packing.groups, sizeof *centers, error);
}

int64_t view_tables_bytes(const Geometry *geometry, Packing packing) {
    return geometry->view_count * (int64_t)(sizeof(BackView) + sizeof(RayView)) +
           packing.slices * (int64_t)sizeof(cl_long);
}
