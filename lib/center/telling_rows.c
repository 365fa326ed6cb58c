#include "lib/center/telling_rows.h"

#include "lib/base/numbers.h"

#include <math.h>

#define LEAST_ENERGY 0.1 // of the strongest row's energy

// Each sample counts no more than its neighbour, so that a lone bad pixel does not make a row
// strong.
static double energy_of(const float *view, int64_t row, int64_t width) {
    const float *line = view + row * width;
    double sum = 0;
    for (int64_t x = 0; x < width; x++) {
        const double lesser = fminf(fabsf(line[x]), fabsf(line[(x + 1) % width]));
        sum += lesser * lesser;
    }
    return sum;
}

static Range centred_on(int64_t middle, int64_t step, int64_t count, int64_t rows) {
    const int64_t span = (count - 1) * step;
    return (Range){clamp64(middle - span / 2, 0, rows - 1 - span), step, count};
}

Range telling_rows(const float *view, int64_t rows, int64_t width, int64_t count, bool neighbours) {
    int64_t strongest = 0;
    double most = 0;
    for (int64_t row = 0; row < rows; row++) {
        const double energy = energy_of(view, row, width);
        strongest = energy > most ? row : strongest;
        most = energy > most ? energy : most;
    }
    int64_t first = 0;
    int64_t last = rows - 1;
    while (first < strongest && energy_of(view, first, width) < LEAST_ENERGY * most) {
        first++;
    }
    while (last > strongest && energy_of(view, last, width) < LEAST_ENERGY * most) {
        last--;
    }
    const int64_t step = neighbours ? 1 : max64((last - first + 1) / (count + 1), 1);
    const Range spread = centred_on((first + last) / 2, step, count, rows);
    int64_t strong_rows = 0;
    for (int64_t i = 0; i < count; i++) {
        strong_rows += energy_of(view, spread.start + i * step, width) >= LEAST_ENERGY * most;
    }
    // A sample in several pieces may have air where its middle is.
    return 2 * strong_rows > count ? spread : centred_on(strongest, 1, count, rows);
}
