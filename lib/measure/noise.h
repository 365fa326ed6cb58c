// How strong the noise in an image is, and how far it is correlated, from a sample on the host.
#pragma once

#include "lib/array/shape.h"

#define LEAST_NOISE_SIDE 5 // along y and x, for any noise to show
#define SLICES_FOR_DEPTH 3

// Each is a ratio of 1 or more, and 1 for white noise on an even ground.
typedef enum {
    NOISE_WIDTH,   // Neighbours in a slice share their noise, as after a smoothing filter.
    NOISE_DEPTH,   // Neighbouring slices share theirs, as after a blur or phase retrieval.
    NOISE_TEXTURE, // What looks like noise grows with the distance more than noise can.
    NOISE_SLOPE,   // The typical slope is steeper than the noise explains, so the sample is busy.
    NOISE_SMOOTH_DEPTH,   // What looks like noise changes less between slices than noise of its
                          // depth.
    NOISE_REACH,          // The noise has coarse blotches, as after phase retrieval.
    NOISE_COARSE_TEXTURE, // It goes on growing where such blotches level off.
    NOISE_TRAITS
} NoiseTrait;

typedef struct {
    double deviation; // 0 if no noise shows
    double traits[NOISE_TRAITS];
} Noise;

// A number that follows from the noise: its deviation, times `factor`, times each trait to a power.
typedef struct {
    double factor;
    double powers[NOISE_TRAITS];
} NoiseRule;

// Both begin with a zeroed Noise. The first may be left out. Its `values` are neighbouring (slice,
// y, x), and those of the second may be from anywhere in the volume.
bool noise_between_slices(const double *values, const Shape *shape, Noise *noise, Error *error);
bool noise_estimate(const double *values, const Shape *shape, Noise *noise, Error *error);
double noise_apply(const Noise *noise, const NoiseRule *rule);
