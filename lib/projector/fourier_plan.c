#include "lib/projector/fourier_plan.h"

#include "lib/base/digest.h"
#include "lib/base/host_fft.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

// The grid is at least so many times the slice's side. With the window's shape BETA, from Beatty,
// Nishimura and Pauly's formula, the error of gridding is then under 1e-4.
#define OVERSAMPLING 1.25
#define BETA 12.89
// The spectrum fades out smoothly from this frequency to FOURIER_REACH. That keeps the effect of a
// column within FOURIER_MARGIN, so that the result does not depend on the transform's length.
#define FADE_START 0.55
#define LONGEST_GPU_SWEEP 256

typedef struct {
    cl_long2 step;
    cl_float2 per_cell;
    cl_int index;
} GridView;

typedef struct {
    cl_uint turn;
    cl_float angle;
} ViewPhase;

typedef struct {
    double direction; // first, for compare_doubles
    GridView view;
} DirectedView;

// The next length that is 1, 3, 5 or 7 times a power of two, and a multiple of eight.
static int64_t fast_length(double least) {
    const int64_t length = max64((int64_t)ceil(least), 16);
    return round_up(length, max64(power_of_two_above(length) / 8, 8));
}

static int64_t reserve(FourierPlan *plan, int64_t floats) {
    const int64_t place = plan->floats;
    plan->floats += round_up(floats, 8);
    return place;
}

static FourierAxis plan_axis(FourierPlan *plan, const Device *device, int64_t length,
                             int64_t tapered) {
    FourierAxis axis = {length, .points = {1, length}};
    if (device_needs_work_groups(device) && length > LONGEST_GPU_SWEEP) {
        axis.points[1] = power_of_two_above((int64_t)sqrt((double)length / 2));
        axis.points[0] = length / axis.points[1];
    }
    axis.roots = reserve(plan, 2 * length);
    axis.places[0] = reserve(plan, axis.points[0]);
    axis.places[1] = reserve(plan, axis.points[1]);
    axis.taper = reserve(plan, tapered);
    return axis;
}

FourierPlan fourier_plan(const Device *device, const Geometry *geometry,
                         const ProjectorChoice *choice) {
    const double radius =
        hypot((double)geometry->nx - 1, (double)geometry->ny - 1) / 2 + FOURIER_MARGIN;
    const double left = choice->least_center - radius;
    const double right = choice->greatest_center + radius;
    const int64_t first = clamp64((int64_t)ceil(left), 0, geometry->width);
    const int64_t end = clamp64((int64_t)ceil(right), first, geometry->width);
    // The transform repeats a view, and no repeat may come near the slice.
    const int64_t length =
        fast_length(end > first ? fmax(right - (double)first, (double)end - left) : 0);
    FourierPlan plan = {.columns = range_of(first, end - first),
                        .sample_count = (int64_t)ceil(FOURIER_REACH * (double)length),
                        .bin_shift = ilogb((double)geometry->view_count) + 1};
    plan.detector = plan_axis(&plan, device, length, plan.sample_count);
    plan.x =
        plan_axis(&plan, device, fast_length(OVERSAMPLING * (double)geometry->nx), geometry->nx);
    plan.y =
        plan_axis(&plan, device, fast_length(OVERSAMPLING * (double)geometry->ny), geometry->ny);
    plan.views = reserve(&plan, geometry->view_count * (int64_t)(sizeof(GridView) / sizeof(float)));
    plan.phases = reserve(&plan, 2 * geometry->view_count);
    plan.firsts = reserve(&plan, (int64_t)1 << plan.bin_shift);
    return plan;
}

// This brings the window's peak near 1.
static double window_scale(void) {
    return ldexp(1, -(int)(BETA / M_LN2 - 3));
}

ShortText fourier_window_options(void) {
    return short_text("-DWINDOW=%d -DBETA=%.2ff -DWINDOW_SCALE=%af", WINDOW_CELLS, BETA,
                      window_scale());
}

// The transform leaves frequency k in block k % odd, at the bit reversal of k / odd.
static void fill_places(cl_int *places, int64_t count) {
    const int64_t block = count & -count;
    const int64_t odd = count / block;
    for (int64_t i = 0, reversed = 0; i < block;
         i++, reversed = next_bit_reversed(reversed, block)) {
        for (int64_t k = 0; k < odd; k++) {
            places[i * odd + k] = (cl_int)(k * block + reversed);
        }
    }
}

static void fill_axis(float *tables, const FourierAxis *axis) {
    for (int64_t k = 0; k < axis->length; k++) {
        const double angle = -2 * M_PI * (double)k / (double)axis->length;
        tables[axis->roots + 2 * k] = (float)cos(angle);
        tables[axis->roots + 2 * k + 1] = (float)sin(angle);
    }
    for (int sweep = 0; sweep < 2; sweep++) {
        fill_places((cl_int *)(tables + axis->places[sweep]), axis->points[sweep]);
    }
}

// Gridding multiplies each pixel by the window's transform, and this undoes that.
static void fill_taper(float *tables, const FourierAxis *axis, int64_t pixels) {
    for (int64_t i = 0, offset = -(pixels / 2); i < pixels; i++, offset++) {
        const double angle = M_PI * WINDOW_CELLS * (double)offset / (double)axis->length;
        const double root = sqrt(BETA * BETA - angle * angle);
        const double transform = sinh(root) / root - (offset ? sin(angle) / angle : 1);
        tables[axis->taper + i] = (float)(1 / (window_scale() * WINDOW_CELLS * transform));
    }
}

static void fill_fade(float *tables, const FourierPlan *plan) {
    const double length = (double)plan->detector.length;
    for (int64_t k = 0; k < plan->sample_count; k++) {
        const double t =
            fmin((FOURIER_REACH - (double)k / length) / (FOURIER_REACH - FADE_START), 1);
        tables[plan->detector.taper + k] = (float)(t * t * t * (10 + t * (6 * t - 15)) / length);
    }
}

static cl_uint turn_of(double columns, const FourierPlan *plan) {
    return (cl_uint)llround(columns / (double)plan->detector.length * 0x1p32);
}

static DirectedView direct_view(const FourierPlan *plan, double along_x, double along_y,
                                int64_t index) {
    const double steps[] = {along_x * (double)plan->x.length / (double)plan->detector.length,
                            along_y * (double)plan->y.length / (double)plan->detector.length};
    DirectedView directed = {fmod(atan2(steps[1], steps[0]) + M_PI, M_PI),
                             .view.index = (cl_int)index};
    for (int axis = 0; axis < 2; axis++) {
        directed.view.step.s[axis] = llround(steps[axis] * 0x1p32);
        directed.view.per_cell.s[axis] =
            (float)(fabs(steps[axis]) > 1e-12 ? 1 / steps[axis] : 1e12);
    }
    return directed;
}

static bool fill_views(float *tables, const FourierPlan *plan, const Geometry *geometry,
                       bool plain_linear, Error *error) {
    const int64_t count = geometry->view_count;
    DirectedView *sorted = allocate(count, sizeof *sorted, error);
    if (!sorted) {
        return false;
    }
    ViewPhase *phases = (ViewPhase *)(tables + plan->phases);
    for (int64_t i = 0; i < count; i++) {
        const double along_x = cos(geometry->angles[i]);
        const double along_y = -sin(geometry->angles[i]);
        // The grid's origin is a pixel, which is half a pixel from the middle of an even side.
        const double shift =
            ((geometry->nx % 2 ? 0 : along_x) + (geometry->ny % 2 ? 0 : along_y)) / 2;
        const double half_width = plain_linear ? 1 : fmax(fabs(along_x), fabs(along_y));
        phases[i] = (ViewPhase){turn_of(shift, plan),
                                (float)(M_PI * half_width / (double)plan->detector.length)};
        sorted[i] = direct_view(plan, along_x, along_y, i);
    }
    qsort(sorted, (size_t)count, sizeof *sorted, compare_doubles);
    for (int64_t i = 0; i < count; i++) {
        ((GridView *)(tables + plan->views))[i] = sorted[i].view;
    }
    for (int64_t bin = 0, i = 0; bin < (int64_t)1 << plan->bin_shift; bin++) {
        while (i < count && sorted[i].direction < ldexp(M_PI * (double)bin, -plan->bin_shift)) {
            i++;
        }
        ((cl_int *)(tables + plan->firsts))[bin] = (cl_int)i;
    }
    free(sorted);
    return true;
}

Buffer *fourier_tables(Device *device, const FourierPlan *plan, const Geometry *geometry,
                       bool plain_linear, Error *error) {
    const int64_t sizes[] = {geometry->nx, geometry->ny, plan->detector.length, plain_linear};
    const uint64_t label =
        digest_bytes(digest_bytes(DIGEST_START, sizes, sizeof sizes), geometry->angles,
                     (size_t)geometry->view_count * sizeof(double));
    Buffer *buffer = buffer_recall(device, label);
    float *tables = buffer ? NULL : allocate(plan->floats, sizeof *tables, error);
    if (tables && fill_views(tables, plan, geometry, plain_linear, error)) {
        fill_axis(tables, &plan->detector);
        fill_axis(tables, &plan->x);
        fill_axis(tables, &plan->y);
        fill_fade(tables, plan);
        fill_taper(tables, &plan->x, geometry->nx);
        fill_taper(tables, &plan->y, geometry->ny);
        buffer = buffer_from(device, tables, plan->floats * (int64_t)sizeof *tables, error);
    }
    free(tables);
    if (buffer) {
        buffer->label = label;
    }
    return buffer;
}

Buffer *fourier_centers(Device *device, const FourierPlan *plan, const double *centers,
                        Packing packing, Error *error) {
    cl_uint *turns = allocate(packing_planes(packing), sizeof *turns, error);
    for (int64_t i = 0; turns && i < packing.slices; i++) {
        turns[i] = turn_of(centers[i] - (double)plan->columns.start, plan);
    }
    Buffer *buffer = turns ? buffer_from(device, turns, packed_bytes(packing, 1), error) : NULL;
    free(turns);
    return buffer;
}
