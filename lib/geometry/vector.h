// Points and directions in a volume.
#pragma once

#include <math.h>

typedef struct {
    double x, y, z;
} Vector;

static inline Vector vector_scaled(Vector a, double factor) {
    return (Vector){a.x * factor, a.y * factor, a.z * factor};
}

// a + factor * b
static inline Vector vector_step(Vector a, double factor, Vector b) {
    return (Vector){a.x + factor * b.x, a.y + factor * b.y, a.z + factor * b.z};
}

static inline double vector_dot(Vector a, Vector b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline Vector vector_cross(Vector a, Vector b) {
    return (Vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline double vector_length(Vector a) {
    return sqrt(vector_dot(a, a));
}

static inline Vector vector_unit(Vector a) {
    return vector_scaled(a, 1 / vector_length(a));
}
