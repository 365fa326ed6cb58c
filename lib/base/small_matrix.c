#include "lib/base/small_matrix.h"

#include <math.h>
#include <string.h>

#define MOST_SWEEPS 60
#define ORTHOGONAL 1e-12
#define NEGLIGIBLE 1e-14 // of the matrix's norm

static void swap(double *first, double *second, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        const double kept = first[i];
        first[i] = second[i];
        second[i] = kept;
    }
}

bool small_solve(double *a, double *b, int count) {
    const int64_t n = count;
    for (int64_t k = 0; k < n; k++) {
        int64_t pivot = k;
        for (int64_t i = k + 1; i < n; i++) {
            pivot = fabs(a[i * n + k]) > fabs(a[pivot * n + k]) ? i : pivot;
        }
        if (!isnormal(a[pivot * n + k])) {
            return false;
        }
        swap(a + k * n, a + pivot * n, n);
        swap(b + k, b + pivot, 1);
        for (int64_t i = 0; i < n; i++) {
            const double factor = i == k ? 0 : a[i * n + k] / a[k * n + k];
            for (int64_t j = k; j < n; j++) {
                a[i * n + j] -= factor * a[k * n + j];
            }
            b[i] -= factor * b[k];
        }
    }
    for (int64_t k = 0; k < n; k++) {
        b[k] /= a[k * n + k];
    }
    return true;
}

static double dot(const double *first, const double *second, int64_t count) {
    double sums[4] = {0};
    int64_t i = 0;
    for (; i + 4 <= count; i += 4) {
        for (int k = 0; k < 4; k++) {
            sums[k] += first[i + k] * second[i + k];
        }
    }
    for (; i < count; i++) {
        sums[0] += first[i] * second[i];
    }
    return sums[0] + sums[1] + sums[2] + sums[3];
}

static void rotate(double *restrict first, double *restrict second, int64_t count, double cosine,
                   double sine) {
    for (int64_t i = 0; i < count; i++) {
        const double kept = first[i];
        first[i] = cosine * kept - sine * second[i];
        second[i] = sine * kept + cosine * second[i];
    }
}

// Makes each pair of columns orthogonal once. Returns whether any was not.
static bool sweep(double *columns, double *right, double *squares, int64_t n, double least) {
    bool has_turned = false;
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = i + 1; j < n && squares[i] > least; j++) {
            const double mixed = squares[j] > least ? dot(columns + i * n, columns + j * n, n) : 0;
            if (fabs(mixed) <= ORTHOGONAL * sqrt(squares[i] * squares[j])) {
                continue;
            }
            const double zeta = (squares[j] - squares[i]) / (2 * mixed);
            const double tangent = copysign(1, zeta) / (fabs(zeta) + hypot(1, zeta));
            const double cosine = 1 / hypot(1, tangent);
            rotate(columns + i * n, columns + j * n, n, cosine, cosine * tangent);
            rotate(right + i * n, right + j * n, n, cosine, cosine * tangent);
            squares[i] = dot(columns + i * n, columns + i * n, n);
            squares[j] = dot(columns + j * n, columns + j * n, n);
            has_turned = true;
        }
    }
    return has_turned;
}

// Replaces a column of zeros by a unit vector that is orthogonal to those before it.
static void complete(double *columns, int64_t index, int64_t n) {
    double *column = columns + index * n;
    int64_t freest = 0;
    for (int64_t i = 0; i < n; i++) {
        column[i] = 0;
        for (int64_t k = 0; k < index; k++) {
            column[i] += columns[k * n + i] * columns[k * n + i];
        }
        freest = column[i] < column[freest] ? i : freest;
    }
    for (int64_t i = 0; i < n; i++) {
        column[i] = i == freest;
        for (int64_t k = 0; k < index; k++) {
            column[i] -= columns[k * n + i] * columns[k * n + freest];
        }
    }
}

bool small_svd(double *columns, double *right, double *values, int64_t count,
               const Monitor *monitor, Error *error) {
    const int64_t n = count;
    const double least = NEGLIGIBLE * NEGLIGIBLE * dot(columns, columns, n * n);
    memset(right, 0, (size_t)(n * n) * sizeof *right);
    for (int64_t i = 0; i < n; i++) {
        right[i * n + i] = 1;
        values[i] = dot(columns + i * n, columns + i * n, n);
    }
    for (int round = 0; round < MOST_SWEEPS && sweep(columns, right, values, n, least); round++) {
        if (!monitor_step(monitor, 0, error)) {
            return false;
        }
    }
    for (int64_t i = 0; i < n; i++) {
        int64_t largest = i;
        for (int64_t j = i + 1; j < n; j++) {
            largest = values[j] > values[largest] ? j : largest;
        }
        swap(values + i, values + largest, 1);
        swap(columns + i * n, columns + largest * n, n);
        swap(right + i * n, right + largest * n, n);
        values[i] = values[i] > least ? sqrt(values[i]) : 0;
        if (values[i] == 0) {
            complete(columns, i, n);
        }
        const double length = sqrt(dot(columns + i * n, columns + i * n, n));
        for (int64_t k = 0; k < n; k++) {
            columns[i * n + k] /= length;
        }
    }
    return true;
}
