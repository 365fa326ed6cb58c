// Equations for the coefficients c of a correction, each of the form sum(terms[k] * c[k]) = 0.
#pragma once

#include "lib/band/band.h"

#define FITTED_POWERS 3
#define EVIDENCE_BLOCKS 48
#define FEWEST_COMPARED_ROWS 4

// The terms are summed in blocks that are nearly independent, whose scatter gives the error.
typedef struct {
    double terms[EVIDENCE_BLOCKS][FITTED_POWERS];
} Evidence;

// Reconstructions on the host, all of one shape.
typedef struct {
    Shape shape;
    float *powers[FITTED_POWERS]; // of each power of the frames
    float *depth; // the mean path through the sample at each voxel, or NAN where views are missing
} PowerVolumes;

// Within one material, the corrected values do not depend on the depth. The first equation is for a
// slope, and the second for a bend.
bool evidence_of_materials(const PowerVolumes *volumes, const double *coefficients,
                           Evidence evidence[2], Error *error);
// In a parallel beam, a row's corrected line integrals have the same sum in every view.
bool evidence_of_masses(const FrameSample *frames, Evidence *evidence, Error *error);
