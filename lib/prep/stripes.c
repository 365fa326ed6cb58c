#include "lib/prep/stripes.h"

#include "lib/device/workspace.h"

#include <math.h>

#define BAND_FLOATS 16  // of a column in a profile
#define MOST_SAMPLED 63 // mirrors kernels/prep/stripe_shapes.cl
#define BANDS_FILE "prep/stripe_bands.cl"
#define FIT_FILE "prep/stripe_fit.cl"
#define SHAPES_FILE "prep/stripe_shapes.cl"
#define ROUNDS 12

// The buffers: profiles up to SPARE_C, then values for each column or row, then the sorted scan.
// Any step may overwrite the spare ones.
enum {
    FOUND,
    SMOOTHED,
    SPARE_A,
    SPARE_B,
    SPARE_C,
    VERDICTS,
    OFFSETS,
    THRESHOLDS,
    KEPT,
    WALLS,
    SUMMARIES,
    SORTED,
    BUFFER_COUNT
};

typedef struct {
    Device *device;
    const Tensor *scan;
    int64_t views, rows, width;
    int lanes;
    const char *options;
    Buffer *buffers[BUFFER_COUNT];
} StripeFilter;

#define ARG_OWN(self, which) ARG_BUFFER((self)->buffers[which])

// An odd number of cache lines, so that a column's ranks spread over the cache's sets.
static int64_t sorted_pitch(const Shape *scan) {
    return (scan->dims[1] * divide_up(scan->dims[2], 32) | 1) * 32;
}

static int64_t bytes_of(int which, const Shape *scan) {
    const int64_t columns = scan->dims[1] * scan->dims[2];
    const int64_t floats = which == SORTED      ? scan->dims[0] * sorted_pitch(scan)
                           : which <= SPARE_C   ? BAND_FLOATS * columns
                           : which == VERDICTS  ? 4 * columns
                           : which == SUMMARIES ? 8 * scan->dims[1]
                                                : columns;
    return floats * (int64_t)sizeof(float);
}

// The strong method does not sort.
static int buffer_count(const Stripes *stripes) {
    return stripes->method == STRIPES_NONE     ? 0
           : stripes->method == STRIPES_STRONG ? SORTED
                                               : BUFFER_COUNT;
}

int64_t stripes_bytes(const Stripes *stripes, const Shape *scan) {
    int64_t bytes = stripes->axis ? spokes_bytes(stripes->axis->device, &stripes->axis->spokes,
                                                 scan->dims[1], scan->dims[2])
                                  : 0;
    for (int which = 0; which < buffer_count(stripes); which++) {
        bytes += round_up(bytes_of(which, scan), KIB);
    }
    return bytes;
}

static Launch each_column(const StripeFilter *self, const char *file, const char *kernel) {
    return launch_lines(file, kernel, self->options, self->rows, self->width);
}

// The views that one work-item takes. A CPU takes few, so that they are still cached for the next.
static int64_t views_each(const StripeFilter *self) {
    return self->lanes > 1 ? 8 : 32;
}

static Launch each_view_block(const StripeFilter *self, const char *file, const char *kernel) {
    return launch_lines(file, kernel, self->options,
                        divide_up(self->views, views_each(self)) * self->rows, self->width);
}

static bool find_walls(const StripeFilter *self, Error *error) {
    const char *file = "prep/stripe_walls.cl";
    const Launch average = each_column(self, file, "average_columns");
    const Launch ridges = each_column(self, file, "find_ridges");
    const Launch walls = each_column(self, file, "find_walls");
    const KernelArgument width = ARG_INT(self->width);
    return LAUNCH(self->device, &average, error, ARG_OWN(self, SPARE_A), ARG_TENSOR(self->scan),
                  ARG_INT(self->views), width) &&
           LAUNCH(self->device, &ridges, error, ARG_OWN(self, SPARE_B), ARG_OWN(self, SPARE_A),
                  width) &&
           LAUNCH(self->device, &walls, error, ARG_OWN(self, WALLS), ARG_OWN(self, SPARE_B), width);
}

static bool fill_bad_columns(const StripeFilter *self, Error *error) {
    const char *file = "prep/stripe_columns.cl";
    const Launch measure = each_column(self, file, "measure_columns");
    const Launch judge = each_column(self, file, "judge_columns");
    const Launch fill = each_view_block(self, file, "fill_columns");
    return LAUNCH(self->device, &measure, error, ARG_OWN(self, SPARE_A), ARG_TENSOR(self->scan),
                  ARG_INT(self->views), ARG_INT(self->width)) &&
           LAUNCH(self->device, &judge, error, ARG_OWN(self, KEPT), ARG_OWN(self, SPARE_A),
                  ARG_OWN(self, WALLS), ARG_INT(self->width)) &&
           LAUNCH(self->device, &fill, error, ARG_TENSOR(self->scan), ARG_INT(self->views),
                  ARG_INT2(self->width, self->rows), ARG_OWN(self, KEPT),
                  ARG_INT(views_each(self)));
}

static bool make_profiles(const StripeFilter *self, Error *error) {
    const int64_t columns = self->rows * divide_up(self->width, self->lanes);
    const int64_t pitch = sorted_pitch(&self->scan->layout.shape) / self->lanes;
    const Launch sort =
        launch_lines(BANDS_FILE, "sort_runs", self->options, divide_up(self->views, 16), columns);
    const Launch average =
        launch_lines(BANDS_FILE, "average_bands", self->options, BAND_FLOATS, columns);
    bool ok =
        LAUNCH(self->device, &sort, error, ARG_OWN(self, SORTED), ARG_INT(pitch),
               ARG_INT(self->views), ARG_TENSOR(self->scan), ARG_INT2(self->width, self->rows));
    for (int sorted_bits = 4; (int64_t)1 << sorted_bits < self->views; sorted_bits++) {
        for (int bits = sorted_bits + 1; ok && bits > 0; bits -= 4) {
            const int64_t shift = max64(bits - 4, 0);
            const Launch merge =
                launch_lines(BANDS_FILE, "merge_runs", self->options,
                             divide_up(self->views, (int64_t)16 << shift) << shift, columns);
            ok = LAUNCH(self->device, &merge, error, ARG_OWN(self, SORTED), ARG_INT(pitch),
                        ARG_INT(self->views), ARG_INT(columns), ARG_INT(shift),
                        ARG_INT(bits > sorted_bits));
        }
    }
    return ok && LAUNCH(self->device, &average, error, ARG_OWN(self, FOUND),
                        ARG_OWN(self, SMOOTHED), ARG_OWN(self, SORTED), ARG_INT(pitch),
                        ARG_INT(self->views), ARG_INT2(self->width, self->rows));
}

// This runs before remove_fitted, which would blur the edges of wide stripes.
static bool remove_wide_steps(const StripeFilter *self, int64_t widest, Error *error) {
    const Launch find = each_column(self, SHAPES_FILE, "find_steps");
    const Launch rank = each_column(self, SHAPES_FILE, "find_quartiles");
    const Launch keep = each_column(self, SHAPES_FILE, "keep_lasting_steps");
    const Launch pair = launch_lines(SHAPES_FILE, "pair_steps", self->options, 1, self->rows);
    const Launch subtract = each_column(self, SHAPES_FILE, "subtract_paired");
    const KernelArgument width = ARG_INT(self->width);
    return LAUNCH(self->device, &find, error, ARG_OWN(self, OFFSETS), ARG_OWN(self, THRESHOLDS),
                  ARG_OWN(self, SMOOTHED), width) &&
           LAUNCH(self->device, &rank, error, ARG_OWN(self, SUMMARIES), ARG_OWN(self, OFFSETS),
                  width) &&
           LAUNCH(self->device, &keep, error, ARG_OWN(self, KEPT), ARG_OWN(self, OFFSETS),
                  ARG_OWN(self, THRESHOLDS), ARG_OWN(self, SUMMARIES), ARG_OWN(self, SMOOTHED),
                  ARG_OWN(self, WALLS), width) &&
           LAUNCH(self->device, &pair, error, ARG_OWN(self, KEPT), ARG_INT(self->rows), width,
                  ARG_INT(widest)) &&
           LAUNCH(self->device, &subtract, error, ARG_OWN(self, SMOOTHED), ARG_OWN(self, KEPT),
                  width);
}

static bool remove_fitted(const StripeFilter *self, Error *error) {
    const Launch measure = each_column(self, FIT_FILE, "measure_bends");
    const Launch summarise = each_column(self, FIT_FILE, "summarise_rows");
    const Launch weigh = each_column(self, FIT_FILE, "weigh_curvatures");
    const Launch form = each_column(self, FIT_FILE, "form_equations");
    const Launch solve = launch_lines(FIT_FILE, "solve_equations", self->options, 1, self->rows);
    const Launch subtract = each_column(self, FIT_FILE, "subtract_fit");
    const KernelArgument width = ARG_INT(self->width);
    const KernelArgument offsets = ARG_OWN(self, OFFSETS);
    const KernelArgument summaries = ARG_OWN(self, SUMMARIES);
    bool ok = LAUNCH(self->device, &measure, error, ARG_OWN(self, SPARE_A), ARG_OWN(self, SPARE_B),
                     offsets, ARG_OWN(self, SMOOTHED), width) &&
              LAUNCH(self->device, &summarise, error, summaries, ARG_OWN(self, SPARE_B), width);
    for (int round = 0; ok && round < ROUNDS; round++) {
        const KernelArgument softening = ARG_FLOAT(ldexp(0.2, -round));
        const KernelArgument exponent = ARG_FLOAT(fmax(1 - round / (0.7 * ROUNDS), 0) / 2 - 1);
        ok = LAUNCH(self->device, &weigh, error, ARG_OWN(self, SPARE_B), offsets,
                    ARG_OWN(self, SMOOTHED), ARG_OWN(self, SPARE_A), summaries, width, softening,
                    exponent) &&
             LAUNCH(self->device, &form, error, ARG_OWN(self, SPARE_C), ARG_OWN(self, SPARE_B),
                    offsets, summaries, width, softening, exponent) &&
             LAUNCH(self->device, &solve, error, offsets, ARG_OWN(self, SPARE_C),
                    ARG_INT(self->rows), width);
    }
    return ok && LAUNCH(self->device, &subtract, error, ARG_OWN(self, SMOOTHED), offsets, summaries,
                        width);
}

static bool remove_bumps(const StripeFilter *self, int64_t window, Error *error) {
    const Launch measure = launch_lines(SHAPES_FILE, "measure_bumps", self->options, self->rows,
                                        self->width * BAND_FLOATS / self->lanes);
    const Launch judge = each_column(self, SHAPES_FILE, "judge_bumps");
    const Launch choose = each_column(self, SHAPES_FILE, "choose_bumps");
    const Launch subtract = each_column(self, SHAPES_FILE, "subtract_bumps");
    const KernelArgument width = ARG_INT(self->width);
    // In a wider window, the sample itself could pass for a bump.
    window = max64(min64(window, self->width / 5), 3) | 1;
    return LAUNCH(self->device, &measure, error, ARG_OWN(self, SPARE_A), ARG_OWN(self, SPARE_B),
                  ARG_OWN(self, SPARE_C), ARG_OWN(self, SMOOTHED), width, ARG_INT(window),
                  ARG_INT(divide_up(window, MOST_SAMPLED))) &&
           LAUNCH(self->device, &judge, error, ARG_OWN(self, VERDICTS), ARG_OWN(self, SPARE_A),
                  ARG_OWN(self, SPARE_B), ARG_OWN(self, SPARE_C), width) &&
           LAUNCH(self->device, &choose, error, ARG_OWN(self, KEPT), ARG_OWN(self, VERDICTS), width,
                  ARG_INT(window / 2)) &&
           LAUNCH(self->device, &subtract, error, ARG_OWN(self, SMOOTHED), ARG_OWN(self, VERDICTS),
                  ARG_OWN(self, KEPT), width, ARG_INT(window / 10 + 1));
}

static bool move_samples(const StripeFilter *self, Error *error) {
    const Launch despike = each_column(self, SHAPES_FILE, "remove_spikes");
    const Launch move = each_view_block(self, BANDS_FILE, "move_samples");
    return LAUNCH(self->device, &despike, error, ARG_OWN(self, SPARE_A), ARG_OWN(self, SMOOTHED),
                  ARG_OWN(self, FOUND), ARG_OWN(self, WALLS), ARG_INT(self->width)) &&
           LAUNCH(self->device, &move, error, ARG_TENSOR(self->scan), ARG_INT(self->views),
                  ARG_INT2(self->width, self->rows), ARG_OWN(self, FOUND), ARG_OWN(self, SPARE_A),
                  ARG_INT(views_each(self)));
}

static bool remove_by_sorting(const StripeFilter *self, const Stripes *stripes, Error *error) {
    const bool all = stripes->method == STRIPES_ALL;
    const int64_t wide = 3 * stripes->window;
    return make_profiles(self, error) &&
           remove_wide_steps(self, all ? wide : stripes->window, error) &&
           remove_fitted(self, error) && remove_bumps(self, stripes->window, error) &&
           (!all || remove_bumps(self, wide, error)) && move_samples(self, error);
}

bool stripes_remove(const Stripes *stripes, RingRows rows, const Tensor *scan, Error *error) {
    const int64_t *dims = scan->layout.shape.dims;
    if (stripes->method == STRIPES_NONE || dims[2] < 3) {
        return true;
    }
    Device *device = scan->buffer->device;
    StripeFilter self = {device,
                         scan,
                         dims[0],
                         dims[1],
                         dims[2],
                         .lanes = device->gpu_kernels ? 1 : 16,
                         .options = device->gpu_kernels ? "-DLANES=1" : "-DLANES=16"};
    Workspace workspace = {.device = device, .error = error};
    for (int which = 0; which < buffer_count(stripes); which++) {
        self.buffers[which] = workspace_buffer(&workspace, bytes_of(which, &scan->layout.shape));
    }
    const bool ok =
        !workspace.failed && find_walls(&self, error) &&
        (stripes->method == STRIPES_SORT || fill_bad_columns(&self, error)) &&
        (stripes->method == STRIPES_STRONG ? rings_remove(stripes->axis, rows, scan, error)
                                           : remove_by_sorting(&self, stripes, error));
    workspace_free(&workspace);
    return ok;
}
