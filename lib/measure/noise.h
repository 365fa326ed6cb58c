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

// `values` are neighbouring (slice, y, x). Gives the trait NOISE_DEPTH.
bool noise_depth(const double *values, const Shape *shape, double *depth, Error *error);
// `values` are (slice, y, x), from anywhere in the volume.
bool noise_estimate(const double *values, const Shape *shape, double depth, Noise *noise,
                    Error *error);
double noise_apply(const Noise *noise, const NoiseRule *rule);
