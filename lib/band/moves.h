// The linear problem of one step of projection matching.
//
// Small moves m of the views change the frames b by G m, where G holds their slopes. The volume x
// and the moves together minimise |W (A x - b - G m)|, where W is the root of a ramp filter, times
// a fade at the edges. For any x the best moves are known, view by view, so the operator here is W
// A with the span of W G projected out. Solving for x then settles the moves too, even the slow
// drifts that alternating between the two would take hundreds of rounds to find.
#pragma once

#include "lib/band/band.h"
#include "lib/linop/runs.h"

enum { MOVE_ROW, MOVE_COLUMN, MOVE_TILT, MOVE_KINDS };

typedef struct {
    Linop linop; // between the plain volume and the plain frames
    const Band *band;
    bool moves_rows, moves_tilt;
    BandProjector projector;
    Workspace workspace;
    Runs views;
    Buffer *frames, *data, *trust, *volume;
    Buffer *slopes[MOVE_KINDS]; // The tilt's has the others projected out.
    double *tables;
    double *inverses; // of each view's normal matrix: rows, mixed, columns
    double *coupling; // the shifts that stand for a tilt of 1
    double *shifts;   // those that were projected out last: all rows, then all columns
    double tilt, tilt_squares;
} Moves;

// Close it even if this fails.
bool moves_open(Moves *self, Device *device, const Band *band, bool moves_tilt,
                const Monitor *monitor, Error *error);
void moves_close(Moves *self);
// Moves the frames back by `shifts`, which are (row, column) for each view, and by the tilt.
bool moves_linearise(Moves *self, const double *shifts, double tilt, Error *error);
// Improves the volume, and leaves the moves that are then best in `shifts` and `tilt`. `misfit` is
// the share of the frames that stays unexplained.
bool moves_solve(Moves *self, int64_t iterations, const Monitor *monitor, double *misfit,
                 Error *error);
