#include "lib/band/moves.h"

#include "lib/base/system.h"
#include "lib/linop/vectors.h"
#include "lib/solve/least_squares.h"

#include <stdlib.h>
#include <string.h>

#define PATTERN_FILE "band/pattern.cl"
#define DAMPING 1e-4 // keeps a view that shows nothing along one axis from moving along it

// Takes the best shifts out of some frames, and keeps them.
static bool remove_shifts(Moves *self, Buffer *frames, Error *error) {
    const int64_t views = self->views.count;
    double *rows = self->shifts;
    double *columns = rows + views;
    if (!runs_dot(self->slopes[MOVE_ROW], frames, self->views, rows, error) ||
        !runs_dot(self->slopes[MOVE_COLUMN], frames, self->views, columns, error)) {
        return false;
    }
    for (int64_t view = 0; view < views; view++) {
        const double *inverse = self->inverses + view;
        const double row = rows[view];
        rows[view] = -(inverse[0] * row + inverse[views] * columns[view]);
        columns[view] = -(inverse[views] * row + inverse[2 * views] * columns[view]);
    }
    return runs_add(frames, self->slopes[MOVE_ROW], rows, self->views, error) &&
           runs_add(frames, self->slopes[MOVE_COLUMN], columns, self->views, error);
}

static bool dot_all(const Moves *self, const Buffer *first, const Buffer *second, double *dot,
                    Error *error) {
    return runs_dot(first, second, (Runs){1, self->views.count * self->views.length}, dot, error);
}

static bool remove_moves(Moves *self, Buffer *frames, Error *error) {
    const Buffer *slopes = self->slopes[MOVE_TILT];
    self->tilt = 0;
    if (!remove_shifts(self, frames, error) ||
        (self->tilt_squares > 0 && !dot_all(self, slopes, frames, &self->tilt, error))) {
        return false;
    }
    self->tilt = self->tilt_squares > 0 ? -self->tilt / self->tilt_squares : 0;
    return self->tilt == 0 ||
           vector_combine(frames, 1, slopes, self->tilt, space_floats(self->linop.range), error);
}

static int64_t pattern_start(const Moves *self) {
    return space_floats(self->projector.weighted.domain);
}

static bool add_pattern(const Moves *self, Buffer *frames, const Buffer *unknowns, Error *error) {
    const cl_int4 size = size_of(&self->projector.frames);
    const Launch launch = launch_runs(PATTERN_FILE, "add_pattern", &self->tiling, size);
    return !self->has_pattern ||
           LAUNCH(self->workspace.device, &launch, error, ARG_BUFFER(frames), ARG_BUFFER(unknowns),
                  ARG_LONG(pattern_start(self)), ARG(cl_int4, size), ARG_BUFFER(self->places));
}

// Without a pattern, none of the views is gathered, so it stays 0.
static bool gather_pattern(const Moves *self, Buffer *unknowns, const Buffer *frames,
                           Error *error) {
    Device *device = self->workspace.device;
    cl_int4 size = size_of(&self->projector.frames);
    size.s[2] = 1;
    const Launch pixels = launch_runs(PATTERN_FILE, "gather_pattern", &self->tiling, size);
    const Launch levels = launch_items(PATTERN_FILE, "gather_levels", &self->tiling, size.s[1]);
    const KernelArgument start = ARG_LONG(pattern_start(self));
    size.s[2] = self->has_pattern ? (cl_int)self->views.count : 0;
    return LAUNCH(device, &pixels, error, ARG_BUFFER(frames), ARG_BUFFER(unknowns), start,
                  ARG(cl_int4, size), ARG_BUFFER(self->places)) &&
           LAUNCH(device, &levels, error, ARG_BUFFER(unknowns), start, ARG(cl_int4, size));
}

static bool project_weighted(Moves *self, Buffer *frames, const Buffer *unknowns, Error *error) {
    return band_project(&self->projector, frames, unknowns, error) &&
           add_pattern(self, frames, unknowns, error) &&
           band_weigh(&self->projector, frames, error);
}

static bool forward(Linop *linop, Buffer *frames, const Buffer *unknowns, Error *error) {
    return project_weighted((Moves *)linop, frames, unknowns, error) &&
           remove_moves((Moves *)linop, frames, error);
}

// The solver's residuals have no moves left in them.
static bool adjoint(Linop *linop, Buffer *unknowns, const Buffer *frames, Error *error) {
    Moves *self = (Moves *)linop;
    BandProjector *projector = &self->projector;
    return projector->weighted.adjoint(&projector->weighted, unknowns, frames, error) &&
           gather_pattern(self, unknowns, projector->spare, error);
}

bool moves_open(Moves *self, Device *device, const Band *band, MovesSpec spec,
                const Monitor *monitor, Error *error) {
    const FrameSample *frames = &band->frames;
    const int64_t views = frames->views;
    *self = (Moves){{.forward = forward, adjoint},
                    band,
                    spec,
                    .workspace = {device, .error = error},
                    {views, frames->rows * frames->width},
                    tiling_of(device, run_width(device, 1), 1, USUAL_ACROSS, " ")};
    if (!band_projector_open(&self->projector, device, band, monitor, error) ||
        !(self->tables = allocate(7 * views, sizeof *self->tables, error))) {
        return false;
    }
    self->inverses = self->tables;
    self->coupling = self->tables + 3 * views;
    self->shifts = self->tables + 5 * views;
    self->linop.domain = space_of(
        packing_unmixed(1), (Shape){1, {pattern_start(self) + self->views.length + frames->rows}});
    self->linop.range = self->projector.weighted.range;
    const int64_t bytes = space_bytes(self->linop.range);
    Workspace *workspace = &self->workspace;
    self->frames = workspace_keep(workspace, buffer_from(device, frames->values, bytes, error));
    self->data = workspace_buffer(workspace, bytes);
    self->projector.trust = self->trust = workspace_buffer(workspace, bytes);
    for (int kind = 0; kind < MOVE_KINDS; kind++) {
        self->slopes[kind] = workspace_buffer(workspace, bytes);
    }
    self->unknowns = space_take(workspace, self->linop.domain, 1);
    return !workspace->failed;
}

void moves_close(Moves *self) {
    workspace_free(&self->workspace);
    buffer_free(self->places);
    free(self->tables);
    band_projector_close(&self->projector);
}

static bool invert_normal_matrices(Moves *self, Error *error) {
    const int64_t views = self->views.count;
    Buffer *const *slopes = self->slopes;
    double *rows = self->inverses;
    double *mixed = rows + views;
    double *columns = mixed + views;
    const bool ok = runs_dot(slopes[MOVE_ROW], slopes[MOVE_ROW], self->views, rows, error) &&
                    runs_dot(slopes[MOVE_ROW], slopes[MOVE_COLUMN], self->views, mixed, error) &&
                    runs_dot(slopes[MOVE_COLUMN], slopes[MOVE_COLUMN], self->views, columns, error);
    for (int64_t view = 0; ok && view < views; view++) {
        const double least = DAMPING * (rows[view] + columns[view]);
        const bool moves_row = self->spec.moves_rows && rows[view] > least;
        const double a = moves_row ? rows[view] : 1;
        const double b = moves_row ? mixed[view] : 0;
        const double c = columns[view];
        const double determinant = a * c - b * b;
        const double scale = c > least && determinant > DAMPING * a * c ? 1 / determinant : 0;
        rows[view] = moves_row * c * scale;
        mixed[view] = -b * scale;
        columns[view] = a * scale;
    }
    return ok;
}

bool moves_move_back(Moves *self, const double *shifts, double tilt, Error *error) {
    Device *device = self->workspace.device;
    const FrameSample *frames = &self->band->frames;
    const double pitch = frames->orbit.row_pitch;
    const cl_float4 turn = {
        {(float)(cos(tilt) - 1), (float)(tan(tilt) * pitch), (float)(-sin(tilt) / pitch), 0}};
    const cl_float2 pivot = {{(float)frames->orbit.center, (float)frames->orbit.center_row}};
    const cl_int4 size = size_of(&self->projector.frames);
    const Launch launch = launch_runs("band/matching.cl", "move_back", &self->tiling, size);
    Buffer *const *slopes = self->slopes;
    buffer_free(self->places);
    self->places = buffer_from_doubles(device, shifts, 2 * frames->views, error);
    return self->places &&
           LAUNCH(device, &launch, error, ARG_BUFFER(self->data), ARG_BUFFER(self->trust),
                  ARG_BUFFER(slopes[MOVE_ROW]), ARG_BUFFER(slopes[MOVE_COLUMN]),
                  ARG_BUFFER(slopes[MOVE_TILT]), ARG_BUFFER(self->frames), ARG(cl_int4, size),
                  ARG_BUFFER(self->places), ARG(cl_float2, pivot), ARG(cl_float4, turn),
                  ARG_FLOAT(pitch), ARG_BUFFER(self->unknowns), ARG_LONG(pattern_start(self)),
                  ARG_INT(self->spec.is_halved)) &&
           band_filter(&self->projector, self->data, error);
}

bool moves_linearise(Moves *self, const double *shifts, double tilt, Error *error) {
    Buffer *const *slopes = self->slopes;
    bool ok = moves_move_back(self, shifts, tilt, error);
    for (int kind = 0; ok && kind < MOVE_TILT + self->spec.moves_tilt; kind++) {
        ok = band_filter(&self->projector, slopes[kind], error);
    }
    ok = ok && invert_normal_matrices(self, error) &&
         (!self->spec.moves_tilt ||
          (remove_shifts(self, slopes[MOVE_TILT], error) &&
           dot_all(self, slopes[MOVE_TILT], slopes[MOVE_TILT], &self->tilt_squares, error)));
    if (ok && self->spec.moves_tilt) {
        memcpy(self->coupling, self->shifts, 2 * (size_t)self->views.count * sizeof *self->shifts);
    }
    return ok;
}

bool moves_solve(Moves *self, int64_t iterations, const Monitor *monitor, double *misfit,
                 Error *error) {
    Linop *linop = &self->linop;
    const int64_t floats = space_floats(linop->range);
    Buffer *rest = space_buffer(self->workspace.device, linop->range, 1, error);
    Problem problem = {linop,          linop->domain, linop->range,       .data = rest,
                       self->unknowns, iterations,    .monitor = *monitor};
    problem.monitor.follow = NULL;
    double all = 0;
    double left = 0;
    const bool ok = rest && vector_combine(rest, 0, self->data, 1, floats, error) &&
                    remove_moves(self, rest, error) && dot_all(self, rest, rest, &all, error) &&
                    cgls_solve(&problem, error) &&
                    project_weighted(self, rest, self->unknowns, error) &&
                    vector_combine(rest, -1, self->data, 1, floats, error) &&
                    remove_moves(self, rest, error) && dot_all(self, rest, rest, &left, error);
    buffer_free(rest);
    for (int64_t i = 0; ok && i < 2 * self->views.count; i++) {
        self->shifts[i] += self->tilt * self->coupling[i];
    }
    *misfit = all > 0 ? sqrt(left / all) : 0;
    return ok;
}
