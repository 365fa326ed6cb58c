// Finding the views that do not show the sample. Each function adds to `is_skipped`, and `spare`
// has room for two values for each view.
#pragma once

#include "lib/survey/edges.h"

// Views without beam, and views in which something opaque stands in the way. Those are seen only if
// the scan `is_steady`, so that its views hold the same part of the sample.
void skip_dark_views(const Overview *overview, bool is_steady, bool *is_skipped, double *spare);
// Views whose air is very dim, and views that hold much more or less than the others.
void skip_odd_views(const Overview *overview, const Edges *edges, const double *air,
                    bool *is_skipped, double *spare);
