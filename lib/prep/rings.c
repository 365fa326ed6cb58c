// The fit's model holds only near each stripe, so each round measures anew what is left. A wide
// detector is then also treated in bins, in which its broad stripes are narrow. So is the sample's
// texture, which calls for more caution there.

#include "lib/prep/rings.h"

#include "lib/base/parallel.h"
#include "lib/base/system.h"
#include "lib/prep/ring_fit.h"

#include <math.h>
#include <stdlib.h>

#define ROUNDS 6
#define BIN_RATIO 3
#define NARROWEST_BINNED 200
#define FEWEST_COLUMNS 16
#define FEWEST_SPOKES 12
// Stripes are as strong in a faint row of a real scan as in a row with this line integral.
#define LEAST_PHYSICAL_LEVEL 0.5

typedef struct {
    const Spokes *spokes;
    int64_t width;
    double caution, least_level;
    double *centers;
    Circle *circles;
    cl_float4 *removed, *change;
} Level;

static bool fit_rows(void *context, int64_t first, int64_t end, Error *error) {
    const Level *level = context;
    RingFit *fit = ring_fit_new(level->spokes, level->width, level->caution, error);
    for (int64_t row = first; fit && row < end; row++) {
        const int64_t at = row * level->width;
        ring_fit(fit, level->circles + at, level->centers[row], level->least_level,
                 level->removed + at, level->change + at);
    }
    free(fit);
    return fit != NULL;
}

// The column of the axis in one of the rows, which are `width` long.
static double ring_center(const RingAxis *axis, RingRows rows, int64_t row, int64_t width) {
    const double middle = isnan(*axis->center) ? (double)(width * rows.bin - 1) / 2 : *axis->center;
    return (middle + axis->slope * (rows.first + (double)row * rows.step) + 0.5) /
               (double)rows.bin -
           0.5;
}

static bool remove_at(const RingAxis *axis, RingRows place, const Tensor *scan, int64_t bin,
                      Error *error) {
    const int64_t *dims = scan->layout.shape.dims;
    const int64_t rows = dims[1];
    Level level = {&axis->spokes, dims[2] / bin, (double)bin,
                   .least_level = place.is_physical ? LEAST_PHYSICAL_LEVEL : 0};
    const int64_t count = rows * level.width;
    ViewFilter *filter = spokes_filter_new(scan->buffer->device, level.width, error);
    bool ok = filter && (level.centers = allocate(rows, sizeof *level.centers, error)) &&
              (level.circles = allocate(count, sizeof *level.circles, error)) &&
              (level.removed = allocate(2 * count, sizeof *level.removed, error));
    level.change = ok ? level.removed + count : NULL;
    for (int64_t row = 0; ok && row < rows; row++) {
        const double center = ring_center(axis, place, row, dims[2]);
        // Rows with nearly the same centre share the work of setting up their fit.
        level.centers[row] = round(((center + 0.5) / (double)bin - 0.5) * 16) / 16;
    }
    for (int round = 0; ok && round < ROUNDS; round++) {
        ok = spokes_measure(level.spokes, filter, scan, bin, level.centers, level.circles, error) &&
             parallel_compute(rows, 1, fit_rows, &level, error) &&
             spokes_subtract(level.spokes, scan, bin, level.change, error);
    }
    view_filter_free(filter);
    free(level.removed);
    free(level.circles);
    free(level.centers);
    return ok;
}

bool rings_remove(const RingAxis *axis, RingRows rows, const Tensor *scan, Error *error) {
    const int64_t width = scan->layout.shape.dims[2];
    if (width < FEWEST_COLUMNS || axis->spokes.count < FEWEST_SPOKES) {
        return true;
    }
    bool ok = true;
    for (int64_t bin = 1; ok && (bin == 1 || width / bin >= NARROWEST_BINNED); bin *= BIN_RATIO) {
        ok = remove_at(axis, rows, scan, bin, error);
    }
    return ok;
}
