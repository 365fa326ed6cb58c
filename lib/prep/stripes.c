#include "lib/prep/stripes.h"

#define BAND_FLOATS 16  // of a column in a profile
#define MOST_SAMPLED 63 // mirrors kernels/stripe_profiles.cl
#define BANDS_FILE "stripe_bands.cl"
#define PROFILES_FILE "stripe_profiles.cl"

enum { FOUND, SMOOTHED, RESIDUALS, SPREADS, OFFSETS, BARS, KEPT, QUARTILES, SORTED, BUFFER_COUNT };

typedef struct {
    Device *device;
    const Tensor *scan;
    int64_t views, rows, width;
    int lanes;
    const char *options;
    Buffer *buffers[BUFFER_COUNT];
} Removal;

#define ARG_OWN(self, which) ARG_BUFFER((self)->buffers[which])

int64_t stripes_usual_window(int64_t width) {
    return clamp64(width / 24 | 1, 5, 21);
}

// An odd number of cache lines, so that a column's ranks spread over the cache's sets.
static int64_t sorted_pitch(const Shape *scan) {
    return (scan->dims[1] * divide_up(scan->dims[2], 32) | 1) * 32;
}

static int64_t bytes_of(int which, const Shape *scan) {
    const int64_t columns = scan->dims[1] * scan->dims[2];
    const int64_t floats = which == SORTED    ? scan->dims[0] * sorted_pitch(scan)
                           : which <= SPREADS ? BAND_FLOATS * columns
                                              : columns;
    return round_up(floats * (int64_t)sizeof(float), KIB);
}

int64_t stripes_bytes(const Stripes *stripes, const Shape *scan) {
    int64_t bytes = 0;
    for (int which = 0; stripes->method != STRIPES_NONE && which < BUFFER_COUNT; which++) {
        bytes += bytes_of(which, scan);
    }
    return bytes;
}

static Launch each_column(const Removal *self, const char *file, const char *kernel) {
    return launch_lines(file, kernel, self->options, self->rows, self->width);
}

// A CPU runs one item after another, and must find the last one's views still in its cache.
static int64_t views_each(const Removal *self) {
    return self->lanes > 1 ? 8 : 32;
}

static Launch each_stretch(const Removal *self, const char *file, const char *kernel) {
    return launch_lines(file, kernel, self->options,
                        divide_up(self->views, views_each(self)) * self->rows, self->width);
}

static bool fill_bad_columns(const Removal *self, Error *error) {
    const char *file = "stripe_columns.cl";
    const Launch measure = each_column(self, file, "measure_columns");
    const Launch judge = each_column(self, file, "judge_columns");
    const Launch fill = each_stretch(self, file, "fill_columns");
    return LAUNCH(self->device, &measure, error, ARG_OWN(self, RESIDUALS), ARG_TENSOR(self->scan),
                  ARG_INT(self->views), ARG_INT(self->width)) &&
           LAUNCH(self->device, &judge, error, ARG_OWN(self, KEPT), ARG_OWN(self, RESIDUALS),
                  ARG_INT(self->width)) &&
           LAUNCH(self->device, &fill, error, ARG_TENSOR(self->scan), ARG_INT(self->views),
                  ARG_INT2(self->width, self->rows), ARG_OWN(self, KEPT),
                  ARG_INT(views_each(self)));
}

static bool make_profiles(const Removal *self, Error *error) {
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

static bool keep_outliers(const Removal *self, int reach, Error *error) {
    const Launch rank = each_column(self, PROFILES_FILE, "find_quartiles");
    const Launch keep = each_column(self, PROFILES_FILE, "keep_outliers");
    return LAUNCH(self->device, &rank, error, ARG_OWN(self, QUARTILES), ARG_OWN(self, OFFSETS),
                  ARG_INT(self->width)) &&
           LAUNCH(self->device, &keep, error, ARG_OWN(self, KEPT), ARG_OWN(self, OFFSETS),
                  ARG_OWN(self, BARS), ARG_OWN(self, QUARTILES), ARG_INT(self->width),
                  ARG_INT(reach));
}

static bool subtract_kept(const Removal *self, int lag, Error *error) {
    const Launch subtract = each_column(self, PROFILES_FILE, "subtract_offsets");
    return LAUNCH(self->device, &subtract, error, ARG_OWN(self, SMOOTHED), ARG_OWN(self, KEPT),
                  ARG_INT(self->width), ARG_INT(lag));
}

// Strong stripes with sharp edges go first, since they would mislead the medians beside them.
static bool remove_steps(const Removal *self, int64_t widest, Error *error) {
    const Launch find = each_column(self, PROFILES_FILE, "find_steps");
    const Launch pair = launch_lines(PROFILES_FILE, "pair_steps", self->options, 1, self->rows);
    return LAUNCH(self->device, &find, error, ARG_OWN(self, OFFSETS), ARG_OWN(self, BARS),
                  ARG_OWN(self, SMOOTHED), ARG_INT(self->width)) &&
           keep_outliers(self, 1, error) &&
           LAUNCH(self->device, &pair, error, ARG_OWN(self, KEPT), ARG_INT(self->rows),
                  ARG_INT(self->width), ARG_INT(widest)) &&
           subtract_kept(self, 1, error);
}

static bool measure_residuals(const Removal *self, int64_t window, Buffer *spreads, Error *error) {
    const Launch measure = launch_lines(PROFILES_FILE, "measure_residuals", self->options,
                                        self->rows, self->width * BAND_FLOATS / self->lanes);
    return LAUNCH(self->device, &measure, error, ARG_OWN(self, RESIDUALS), ARG_BUFFER(spreads),
                  ARG_OWN(self, SMOOTHED), ARG_INT(self->width), ARG_INT(window),
                  ARG_INT(divide_up(window, MOST_SAMPLED)));
}

static bool remove_wide(const Removal *self, int64_t window, Error *error) {
    const Launch find = each_column(self, PROFILES_FILE, "find_wide_stripes");
    return remove_steps(self, window, error) &&
           measure_residuals(self, window, self->buffers[SPREADS], error) &&
           LAUNCH(self->device, &find, error, ARG_OWN(self, OFFSETS), ARG_OWN(self, BARS),
                  ARG_OWN(self, RESIDUALS), ARG_OWN(self, SPREADS), ARG_INT(self->width)) &&
           keep_outliers(self, 0, error) && subtract_kept(self, 0, error);
}

// Narrow windows come first, since they follow the sample best.
static bool remove_narrow(const Removal *self, int64_t widest, Error *error) {
    const Launch subtract = each_column(self, PROFILES_FILE, "subtract_residuals");
    bool ok = true;
    for (int64_t window = 2; ok && window < widest;) {
        window = window < 11 ? min64(2 * window + 1, widest) : widest;
        ok = measure_residuals(self, window, NULL, error) &&
             LAUNCH(self->device, &subtract, error, ARG_OWN(self, SMOOTHED),
                    ARG_OWN(self, RESIDUALS), ARG_INT(self->width), ARG_INT(window == widest));
    }
    return ok;
}

bool stripes_remove(const Stripes *stripes, const Tensor *scan, Error *error) {
    const int64_t *dims = scan->layout.shape.dims;
    if (stripes->method == STRIPES_NONE || dims[2] < 3) {
        return true;
    }
    Device *device = scan->buffer->device;
    Removal self = {device,
                    scan,
                    dims[0],
                    dims[1],
                    dims[2],
                    .lanes = device->gpu_kernels ? 1 : 16,
                    .options = device->gpu_kernels ? "-DLANES=1" : "-DLANES=16"};
    const bool all = stripes->method == STRIPES_ALL;
    const int64_t window = min64(stripes->window, self.width - 1) | 1;
    const int64_t wide = min64(stripes->window * 3 - 2, self.width - 1) | 1;
    const Launch move = each_stretch(&self, BANDS_FILE, "move_samples");
    bool ok = true;
    for (int which = 0; ok && which < BUFFER_COUNT; which++) {
        ok =
            (self.buffers[which] = buffer_new(device, bytes_of(which, &scan->layout.shape), error));
    }
    ok = ok && (!all || fill_bad_columns(&self, error)) && make_profiles(&self, error) &&
         remove_steps(&self, window / 2, error) && (!all || remove_wide(&self, wide, error)) &&
         remove_narrow(&self, window, error) &&
         LAUNCH(device, &move, error, ARG_TENSOR(scan), ARG_INT(self.views),
                ARG_INT2(self.width, self.rows), ARG_OWN(&self, FOUND), ARG_OWN(&self, SMOOTHED),
                ARG_INT(views_each(&self)));
    for (int which = 0; which < BUFFER_COUNT; which++) {
        buffer_free(self.buffers[which]);
    }
    return ok;
}
