// From the parameters `angles`, `angle_unit`, `center` and `size` to a Geometry.
#pragma once

#include "lib/linop/geometry.h"
#include "server/ops/array_params.h"
#include "server/ops/input.h"

extern const Param ANGLE_PARAMS[], SIZE_PARAM[], PRECISION_PARAM[];
extern const ParamType CENTERS_TYPE;         // a number, or one for each row
extern const ParamType CENTERS_OR_AUTO_TYPE; // or "auto"
#define CENTER_BOUNDS .least = -FARTHEST_CENTER, .most = FARTHEST_CENTER

// Some of `from_count` things, by their indices.
typedef struct {
    const int64_t *indices;
    int64_t count, from_count;
} Picks;

typedef struct {
    int64_t count;       // how many there must be; 0 if `angles` may say
    int64_t usual_count; // for a range that does not say, if `count` is 0
    const Input *stored; // what the input's file has, or NULL
    Picks picks[3];      // other lengths that a list may have, and which of it are then the views'
} AngleNeeds;

// Sets the angles and their count: from the parameters, else as stored, else even steps over a
// half turn, in which case `assumed` is set.
bool geometry_read_angles(Call *call, const AngleNeeds *needs, Geometry *geometry, bool *assumed,
                          Error *error);
void warn_of_assumed_angles(Call *call, const Geometry *geometry);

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
