#include "lib/band/sharpness.h"

bool sharpness_open(Sharpness *self, Device *device, const Band *band, double tilt,
                    const Monitor *monitor, Error *error) {
    *self = (Sharpness){.tilt = tilt};
    Moves *moves = &self->moves;
    return moves_open(moves, device, band, (MovesSpec){0}, monitor, error) &&
           (self->roots = space_take(&moves->workspace, moves->projector.weighted.domain, 1));
}

void sharpness_close(Sharpness *self) {
    moves_close(&self->moves);
}

bool sharpness_measure(Sharpness *self, const double *shifts, double *blur, Error *error) {
    Moves *moves = &self->moves;
    Linop *weighted = &moves->projector.weighted;
    const int64_t *dims = moves->projector.volume.dims;
    const double reach = band_reach(moves->band);
    const int64_t slices = dims[0] - 2 * self->margin;
    const Launch launch =
        launch_lines("band/sharpness.cl", "root_of_steepness", NULL, slices * dims[1], dims[2]);
    const Runs all = {1, slices * dims[1] * dims[2]};
    double variation = 0;
    double squares = 0;
    const bool ok = moves_move_back(moves, shifts, self->tilt, error) &&
                    weighted->adjoint(weighted, moves->unknowns, moves->data, error) &&
                    LAUNCH(moves->workspace.device, &launch, error, ARG_BUFFER(self->roots),
                           ARG_BUFFER(moves->unknowns), ARG_INT(dims[2]), ARG_FLOAT(reach),
                           ARG_INT(self->margin)) &&
                    runs_dot(self->roots, self->roots, all, &variation, error) &&
                    runs_multiply(self->roots, self->roots, self->roots, all, error) &&
                    runs_dot(self->roots, self->roots, all, &squares, error);
    *blur = squares > 0 ? log(variation / sqrt(squares)) : 0;
    return ok;
}
