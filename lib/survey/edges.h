// What the detector's two edges see: air, which shows how bright the beam was, or the sample.
#pragma once

#include "lib/survey/overview.h"

typedef struct {
    bool is_air[MOST_SURVEYED_ROWS][2]; // for the left and the right edge of each row
    int air_count;
    double contrast;  // the height of the mean view above its lowest edge
    double pattern;   // the deviation of the bins of the mean view from their neighbours
    double noise;     // the deviation of one edge's level in one view
    double bin_noise; // and of one bin
} Edges;

// Air is level, as low as any edge, and ends where the sample rises. With `insists`, the lowest
// edges count as air whatever they look like.
Edges edges_find(const Overview *overview, const bool *is_skipped, bool insists);
// Gives each view's line integral in air, which is 0 if the beam was as bright as for the flats.
// `spare` has room for a value for each view.
void air_levels(const Overview *overview, const Edges *edges, double *levels, double *spare);
// Leaves the part of the levels that is worth correcting: all, their mean, or nothing. Returns
// false for nothing.
bool air_keep_significant(const Overview *overview, const Edges *edges, const bool *is_skipped,
                          double *levels);

typedef struct {
    bool crosses[2]; // The sample reaches past the left, or the right edge.
    double radius;   // A guess at how far it reaches from the detector's middle, in widths.
} Extent;

// The overview has no skipped views. `air` is the line integral that its air still has.
Extent sample_extent(const Overview *overview, MeanView mean, const Edges *edges, double air);
