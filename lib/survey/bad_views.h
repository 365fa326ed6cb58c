// Finding the views that do not show the sample. Each function adds to `is_skipped`, and `spare`
// has room for two values for each view.
#pragma once

#include "lib/survey/edges.h"

// Views without beam, and views in which something opaque stands in the way.
void skip_dark_views(const Overview *overview, bool *is_skipped, double *spare);
// Views whose air is very dim, and views that hold much more or less than the others.
void skip_odd_views(const Overview *overview, const Edges *edges, const double *air,
                    bool *is_skipped, double *spare);
