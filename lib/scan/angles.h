// Settling the angles of the views, and the centres of the rows, from what is given and stored.
#pragma once

#include "lib/pipeline/plan.h"
#include "lib/scan/spec.h"

// Where a fact about a scan comes from.
typedef enum { FROM_DEFAULT, FROM_USER, FROM_FILE, FROM_SEARCH } FactSource;

typedef struct {
    FactSource source;
    const double *radians;
    int64_t count;
    AngleUnit unit;   // the unit in which the angles were given
    AngleRange range; // Its count is 0 unless the angles come from a range.
} Angles;

// Some of `from_count` things, by their indices.
typedef struct {
    const int64_t *indices;
    int64_t count, from_count;
} Picks;

typedef struct {
    int64_t count;        // There must be so many. 0 leaves that to the user.
    int64_t usual_count;  // This is for a range that does not say, if `count` is 0.
    int64_t period;       // If this is not 0, the angles may be for so many views, and repeat.
    const Source *stored; // The angles in the scan's file, or NULL.
    double stated_span;   // The degrees that the file says the stage was to turn, or 0.
    bool has_gaps;        // Frames are missing among the views.
    Picks picks[3]; // A list may also be `from_count` long, and the views' angles are then picked.
} AngleNeeds;

// Fails unless the source can be a list of angles.
bool angles_check_source(const Source *source, Error *error);
// Takes the given angles, else the stored angles, else even steps over half a turn.
bool angles_settle(Plan *plan, const AngleSpec *spec, const AngleNeeds *needs, Angles *angles,
                   Error *error);
// Warns if the views are a file's, and their angles were only assumed.
void angles_warn_if_assumed(Plan *plan, const Angles *angles, const Source *views);

// The centres of `rows`, which are some of `all_rows`. A list has one centre for each of `rows`, or
// for each of `all_rows`. `otherwise` is used if no number is given. The plan owns the result.
double *centers_settle(Plan *plan, const CenterSpec *spec, Range rows, int64_t all_rows,
                       double otherwise, Error *error);
