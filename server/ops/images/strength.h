// How strongly a denoiser smooths, from the noise that is given or found.
#pragma once

#include "lib/measure/noise.h"
#include "server/ops/images/image.h"

typedef struct {
    const char *name; // of the parameter
    // For each unit of a noise that is given, and for one that is found.
    double given_in_images, given_in_volumes;
    NoiseRule in_images, in_volumes;
} StrengthRules;

typedef struct {
    Call *call;
    const StrengthRules *rules;
    double slices; // that are denoised together
    Noise found;
    double noise, strength; // Each is NAN until it is known.
    double usual;           // the strength that the noise calls for
    bool is_narrow;         // The slices are too narrow for an estimate.
} Strength;

// Adds the passes that settle the noise and the strength, and report both.
bool plan_strength(Call *call, const ImageSource *image, const StrengthRules *rules,
                   bool couples_slices, Strength *self, Error *error);
