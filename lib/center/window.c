#include "lib/center/window.h"

#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

bool center_window_open(CenterWindow *window, Error *error) {
    window->taper = allocate((2 + window->degree) * window->length, sizeof *window->taper, error);
    if (window->taper) {
        window->drifts = window->taper + window->length;
    }
    return window->taper != NULL;
}

void center_window_close(CenterWindow *window) {
    free(window->taper);
}

static double dot(const double *a, const double *b, int64_t length) {
    double sum = 0;
    for (int64_t i = 0; i < length; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

static void remove_drifts(const CenterWindow *window, int highest, double *line) {
    for (int degree = 0; degree <= highest; degree++) {
        const double *drift = window->drifts + degree * window->length;
        const double share = dot(line, drift, window->length);
        for (int64_t i = 0; i < window->length; i++) {
            line[i] -= share * drift[i];
        }
    }
}

// From -1 to 1 within the window.
static double place_of(const CenterWindow *window, int64_t index) {
    return (double)(2 * (window->first + index) - window->doubled) / (double)window->reach;
}

void center_window_place(CenterWindow *window, int64_t doubled) {
    const int64_t length = window->length;
    window->doubled = doubled;
    window->first = (doubled - window->reach + 1) / 2;
    for (int64_t i = 0; i < length; i++) {
        const double inward = fmin(fmax(8 * (1 - fabs(place_of(window, i))), 0), 1);
        window->taper[i] = inward * inward * (3 - 2 * inward);
    }
    for (int degree = 0; degree <= window->degree; degree++) {
        double *drift = window->drifts + degree * length;
        for (int64_t i = 0; i < length; i++) {
            drift[i] = degree == 0 ? window->taper[i] : place_of(window, i) * drift[i - length];
        }
        remove_drifts(window, degree - 1, drift);
        const double norm = sqrt(dot(drift, drift, length));
        for (int64_t i = 0; i < length; i++) {
            drift[i] /= norm;
        }
    }
}

void center_window_take(const CenterWindow *window, const float *view, bool mirrored,
                        double complex *to) {
    double *line = (double *)to; // the first half, until it is spread out from its end
    for (int64_t i = 0; i < window->length; i++) {
        const int64_t x = mirrored ? window->doubled - window->first - i : window->first + i;
        line[i] = window->taper[i] > 0 ? window->taper[i] * view[x] : 0;
    }
    remove_drifts(window, window->degree, line);
    for (int64_t i = window->length - 1; i >= 0; i--) {
        to[i] = line[i];
    }
}
