#include "lib/base/sorting.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

// Hoare's selection, which sorts only the part that holds the wanted place.
double quantile_of(double *values, int64_t count, double share) {
    const int64_t wanted = llround(share * (double)(count - 1));
    for (int64_t first = 0, last = count - 1; first < last;) {
        const double pivot = values[first + (last - first) / 2];
        int64_t low = first;
        int64_t high = last;
        while (low <= high) {
            while (values[low] < pivot) {
                low++;
            }
            while (values[high] > pivot) {
                high--;
            }
            if (low <= high) {
                const double held = values[low];
                values[low++] = values[high];
                values[high--] = held;
            }
        }
        first = high < wanted ? low : first;
        last = wanted < low ? high : last;
    }
    return count > 0 ? values[wanted] : 0;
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

Span span_of(const double *values, int64_t count) {
    Span span = {INFINITY, -INFINITY};
    for (int64_t i = 0; i < count; i++) {
        span = (Span){fmin(span.least, values[i]), fmax(span.most, values[i])};
    }
    return span;
}
