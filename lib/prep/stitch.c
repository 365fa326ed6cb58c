#include "lib/prep/stitch.h"

#include "lib/base/sorting.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define SAME_ANGLE 1e-5 // radians

typedef struct {
    double turned; // from the least angle, within one turn; first, for compare_doubles
    int64_t view;
} SortedView;

// Mirrors Pair in kernels/prep/stitch.cl.
typedef struct {
    cl_int own, before, after;
    cl_float towards_after;
} Pair;

static double least_of(const double *values, int64_t count) {
    double least = INFINITY;
    for (int64_t i = 0; i < count; i++) {
        least = fmin(least, values[i]);
    }
    return least;
}

static double turned_from(double least, double angle) {
    return fmod(angle - least + SAME_ANGLE, 2 * M_PI) - SAME_ANGLE;
}

// The views in order around the circle, with the first again at the end; free() the array.
static SortedView *sort_by_angle(const double *angles, int64_t count, Error *error) {
    SortedView *sorted = allocate(count + 1, sizeof *sorted, error);
    if (sorted) {
        const double least = least_of(angles, count);
        for (int64_t i = 0; i < count; i++) {
            sorted[i] = (SortedView){turned_from(least, angles[i]), i};
        }
        qsort(sorted, (size_t)count, sizeof *sorted, compare_doubles);
        sorted[count] = (SortedView){sorted[0].turned + 2 * M_PI, sorted[0].view};
    }
    return sorted;
}

bool is_full_turn(const double *angles, int64_t count, bool *is_full, Error *error) {
    double gap = 0;
    const bool ok = widest_gap(angles, count, 2 * M_PI, &gap, error);
    *is_full = ok && gap <= fmin(fmax(M_PI / 18, 6 * M_PI / (double)count), M_PI / 2) + SAME_ANGLE;
    return ok;
}

static Pair pair_with_opposite(const SortedView *sorted, int64_t count, int64_t view,
                               double turned) {
    const double opposite = turned + M_PI;
    int64_t before = 0;
    for (int64_t after = count; after - before > 1;) {
        const int64_t middle = (before + after) / 2;
        *(sorted[middle].turned <= opposite ? &before : &after) = middle;
    }
    const SortedView *at = &sorted[before];
    return (Pair){(cl_int)view, (cl_int)at[0].view, (cl_int)at[1].view,
                  (float)((opposite - at[0].turned) / (at[1].turned - at[0].turned))};
}

bool stitch_plan(Stitch *stitch, Device *device, const Geometry *turn, int64_t rows, Error *error) {
    const int64_t count = turn->view_count;
    *stitch = (Stitch){.angles = allocate(count, sizeof *stitch->angles, error)};
    SortedView *sorted = sort_by_angle(turn->angles, count, error);
    Pair *pairs = allocate(count, sizeof *pairs, error);
    bool ok = stitch->angles && sorted && pairs;
    const double least = least_of(turn->angles, count);
    for (int64_t view = 0; ok && view < count; view++) {
        const double turned = turned_from(least, turn->angles[view]);
        if (turned < M_PI - SAME_ANGLE) {
            pairs[stitch->view_count] = pair_with_opposite(sorted, count, view, turned);
            stitch->angles[stitch->view_count++] = turn->angles[view];
        }
    }
    for (int64_t row = 0; row < rows; row++) {
        const double reach =
            fmax(turn->centers[row], (double)(turn->width - 1) - turn->centers[row]);
        stitch->width = max64(stitch->width, (int64_t)(2 * reach) + 1);
    }
    ok = ok && (stitch->centers = buffer_from_doubles(device, turn->centers, rows, error)) &&
         (stitch->pairs =
              buffer_from(device, pairs, stitch->view_count * (int64_t)sizeof *pairs, error));
    free(pairs);
    free(sorted);
    return ok;
}

void stitch_release(Stitch *stitch) {
    buffer_free(stitch->pairs);
    buffer_free(stitch->centers);
    free(stitch->angles);
    *stitch = (Stitch){0};
}

bool stitch_apply(const Stitch *stitch, const Tensor *out, const Tensor *turn, Range rows,
                  Error *error) {
    const Launch launch = launch_lines("prep/stitch.cl", "stitch", NULL,
                                       stitch->view_count * rows.count, stitch->width);
    return LAUNCH(out->buffer->device, &launch, error, ARG_TENSOR(out),
                  ARG_INT2(stitch->width, rows.count), ARG_TENSOR(turn),
                  ARG_INT(turn->layout.shape.dims[2]), ARG_BUFFER(stitch->pairs),
                  ARG_BUFFER(stitch->centers), ARG_INT2(rows.start, rows.step));
}
