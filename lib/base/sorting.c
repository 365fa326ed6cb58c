#include "lib/base/sorting.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

double quantile_of(double *values, int64_t count, double share) {
    qsort(values, (size_t)count, sizeof *values, compare_doubles);
    return quantile_of_sorted(values, count, share);
}

double quantile_of_sorted(const double *values, int64_t count, double share) {
    return count > 0 ? values[llround(share * (double)(count - 1))] : 0;
}

bool widest_gap(const double *angles, int64_t count, double period, double *gap, Error *error) {
    double *sorted = allocate(count, sizeof *sorted, error);
    if (!sorted) {
        return false;
    }
    for (int64_t i = 0; i < count; i++) {
        sorted[i] = remainder(angles[i], period);
    }
    qsort(sorted, (size_t)count, sizeof *sorted, compare_doubles);
    *gap = count > 0 ? sorted[0] + period - sorted[count - 1] : period;
    for (int64_t i = 1; i < count; i++) {
        *gap = fmax(*gap, sorted[i] - sorted[i - 1]);
    }
    free(sorted);
    return true;
}
