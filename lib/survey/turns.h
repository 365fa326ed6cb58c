// What the views say of their angles. A view is the mirror image of the view half a turn later, and
// the same as the view a full turn later.
#pragma once

#include "lib/survey/overview.h"

typedef struct {
    bool is_known; // The views change enough to tell.
    bool is_full, has_endpoint;
    bool is_ambiguous; // The views change, but fit half a turn as well as a full one.
} Turn;

// The angle, in radians, of one of so many views that make the turn.
double turn_angle(Turn turn, int64_t view, int64_t count);
// For views in even steps: whether they make half a turn or a full one. `steps` says which of the
// scan's `count` views each is.
bool turn_find(const Overview *overview, const int64_t *steps, int64_t count, Turn *turn,
               Error *error);

typedef enum { VIEWS_AGREE, OPPOSITE_VIEWS_DIFFER, TURNS_DIFFER } Disagreement;
// `center` is a likely one, in bins, or NAN. Opposite views differ only if they do about any
// centre.
bool views_compare(const Overview *overview, const double *angles, double center,
                   Disagreement *found, Error *error);
// Whether the views show more than noise, so that the centre matters.
bool overview_has_features(const Overview *overview);
