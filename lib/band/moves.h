// The linear problem of one step of projection matching.
//
// Small moves m of the views change the frames b by G m, where G holds their slopes. The volume x
// and the moves together minimise |W (A x - b - G m)|, where W is the root of a ramp filter, times
// a fade at the edges. For any x the best moves are known, view by view, so the operator here is W
// A with the span of W G projected out. Solving for x then settles the moves too, even the slow
// drifts that alternating between the two would take hundreds of rounds to find.
//
// What the flats leave stands still on the detector, and would hold the views where they are. So x
// also has a frame of this pattern, which A adds to each view.
#pragma once

#include "lib/band/band.h"
#include "lib/device/runs.h"
#include "lib/linop/runs.h"

enum { MOVE_ROW, MOVE_COLUMN, MOVE_TILT, MOVE_KINDS };

#define FEWEST_MOVING_ROWS 8

typedef struct {
    bool moves_rows, moves_tilt; // Each needs FEWEST_MOVING_ROWS.
    bool is_halved;              // Only half of the frames counts.
} MovesSpec;

typedef struct {
    Linop linop; // between the unknowns and the plain frames
    const Band *band;
    MovesSpec spec;
    bool has_pattern; // The caller's to set. Until then the pattern is 0.
    BandProjector projector;
    Workspace workspace;
    Runs views;
    Tiling tiling;
    Buffer *frames, *data, *trust;
    Buffer *unknowns;           // the plain volume, then the pattern
    Buffer *places;             // the shifts that the frames were moved back by
    Buffer *slopes[MOVE_KINDS]; // The tilt's has the others projected out.
    double *tables;
    double *inverses; // of each view's normal matrix: rows, mixed, columns
    double *coupling; // the shifts that stand for a tilt of 1
    double *shifts;   // those that were projected out last: all rows, then all columns
    double tilt, tilt_squares;
} Moves;

// Close it even if this fails.
bool moves_open(Moves *self, Device *device, const Band *band, MovesSpec spec,
                const Monitor *monitor, Error *error);
void moves_close(Moves *self);
// Moves the frames back by `shifts`, which are (row, column) for each view, and by the tilt.
bool moves_move_back(Moves *self, const double *shifts, double tilt, Error *error);
// That, and what a step from there needs.
bool moves_linearise(Moves *self, const double *shifts, double tilt, Error *error);
// Improves the unknowns, and leaves the moves that are then best in `shifts` and `tilt`. `misfit`
// is the share of the frames that stays unexplained.
bool moves_solve(Moves *self, int64_t iterations, const Monitor *monitor, double *misfit,
                 Error *error);
