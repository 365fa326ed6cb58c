// From the parameters `center`, `size` and `precision` to the rest of a Geometry.
#pragma once

#include "server/ops/angle_params.h"

extern const Param SIZE_PARAM[], PRECISION_PARAM[];
extern const ParamType CENTERS_TYPE;         // a number, or one for each row
extern const ParamType CENTERS_OR_AUTO_TYPE; // or "auto"
#define CENTER_BOUNDS .least = -FARTHEST_CENTER, .most = FARTHEST_CENTER

// Sets the centres of `rows`, which are some of the input's `all_rows`: from a list with one for
// each of either, else from a number, else `otherwise`. Reports them in the result.
bool geometry_read_centers(Call *call, Range rows, int64_t all_rows, double otherwise,
                           Geometry *geometry, Error *error);
// Sets the slices' size, by default the detector's width.
void geometry_read_size(Call *call, Geometry *geometry);
// Whether so many slices are to be projected in half precision. Reports what is used.
bool settle_precision(Call *call, const Geometry *geometry, int64_t slices);
// Fails if the input has more columns or pixels along a side than the kernels can index.
bool check_side(const Input *input, int64_t side, Error *error);
