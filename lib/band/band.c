#include "lib/band/band.h"

#include "lib/base/system.h"
#include "lib/geometry/beam.h"
#include "lib/geometry/rays.h"
#include "lib/linop/runs.h"
#include "lib/linop/vectors.h"
#include "lib/prep/view_filter.h"

#include <stdlib.h>

#define WIDENING 1.4 // of the volume of a truncated sample
#define WIDER 2.0
#define NEAREST_SOURCE 0.6 // the most for half the side, in distances of the source

double band_reach(const Band *band) {
    const double center = band->frames.orbit.center;
    const double last = (double)(band->frames.width - 1);
    return fmin(fmax(center, last - center), last);
}

// The products are of neighbouring views, so noise adds only chance. Three times that is taken off.
double band_edge_change(const Band *band) {
    const FrameSample *frames = &band->frames;
    const int64_t last = frames->width - 1;
    const int64_t step = frames->rows * frames->width;
    const double pairs = (double)(frames->views - 1);
    double sum = 0;
    double noise = 0;
    for (int64_t row = 0; row < frames->rows; row++) {
        const float *edge = frames->values + row * frames->width +
                            (2 * frames->orbit.center < (double)last ? last : 0);
        double means[2] = {0};
        for (int64_t view = 1; view < frames->views; view++, edge += step) {
            means[0] += edge[0] / pairs;
            means[1] += edge[step] / pairs;
            sum += (double)edge[0] * edge[step] / pairs;
            noise += pow(edge[0] - edge[step], 2) / 2 / pairs;
        }
        sum -= means[0] * means[1];
    }
    const double rows = (double)frames->rows;
    return sqrt(fmax(sum - 3 * noise / sqrt(rows * pairs), 0) / rows);
}

static int64_t side_of(const Band *band) {
    const Orbit *orbit = &band->frames.orbit;
    const double reach = band_reach(band) + 1.5;
    const double radius = reach * (band->is_wider                           ? WIDER
                                   : band->is_truncated || orbit->lean != 0 ? WIDENING
                                                                            : 1);
    return (int64_t)(2 * fmin(radius, NEAREST_SOURCE / orbit->spread));
}

static bool lay_out(BandProjector *self, const Band *band, Error *error) {
    const FrameSample *frames = &band->frames;
    const int64_t side = side_of(band);
    Geometry *geometry = &self->geometry;
    *geometry =
        (Geometry){side, side,           frames->width, frames->views,         frames->angles,
                   NULL, &PARALLEL_BEAM, frames->rows,  .height = frames->rows};
    if (!band->has_rays) {
        double *centers = self->tables = allocate(frames->rows, sizeof *centers, error);
        for (int64_t row = 0; centers && row < frames->rows; row++) {
            centers[row] = frames->orbit.center;
        }
        return (geometry->centers = centers);
    }
    ViewRays *rays = self->tables = allocate(frames->views, sizeof *rays, error);
    if (!rays) {
        return false;
    }
    geometry->orbit = frames->orbit;
    geometry->orbit.tilt = 0;
    geometry->has_orbit = true;
    const Range rows = range_of(0, frames->rows);
    const bool leans = frames->orbit.lean != 0;
    geometry->nz = leans ? (int64_t)ceil(band->depth * (double)frames->width) : 1;
    rays_follow_orbit(geometry, rays);
    if (!leans) {
        *geometry = rays_crop(geometry, rows,
                              rays_slices_for(geometry, range_of(0, frames->views), rows), rays);
    }
    return true;
}

// The ramp levels off where neighbouring views stop overlapping in frequency.
static bool open_filter(BandProjector *self, Device *device, Error *error) {
    const Geometry *geometry = &self->geometry;
    const int64_t half = view_filter_length(geometry->width) / 2;
    const double side = (double)geometry->nx;
    const double highest = 2 * (double)geometry->view_count / (M_PI * side);
    double *response = allocate(half + 1, sizeof *response, error);
    for (int64_t k = 0; response && k <= half; k++) {
        response[k] = sqrt(fmin(fmax(0.5 * (double)k / (double)half, 0.2 / side), highest));
    }
    self->filter = response ? view_filter_new(device, geometry, packing_unmixed(1),
                                              &(ViewFilterDesign){.response = response}, error)
                            : NULL;
    free(response);
    return self->filter != NULL;
}

static Tensor as_sinograms(const BandProjector *self, const Buffer *frames) {
    const Tensor plain = tensor_dense((Buffer *)frames, DTYPE_FLOAT32, self->frames);
    return tensor_swap_axes(&plain, 0, 1);
}

bool band_project(const BandProjector *self, Buffer *frames, const Buffer *volume, Error *error) {
    Linop *linop = self->linop;
    const Packing packing = linop->domain.packing;
    const Tensor slices = tensor_dense((Buffer *)volume, DTYPE_FLOAT32, self->volume);
    const Tensor sinograms = as_sinograms(self, frames);
    if (!self->packed_frames) {
        return linop->forward(linop, frames, volume, error);
    }
    return interleave(self->packed_volume, packing, &slices, error) &&
           linop->forward(linop, self->packed_frames, self->packed_volume, error) &&
           deinterleave(&sinograms, self->packed_frames, packing, (Finish){.scale = 1}, error);
}

bool band_backproject(const BandProjector *self, Buffer *volume, const Buffer *frames,
                      Error *error) {
    Linop *linop = self->linop;
    const Packing packing = linop->domain.packing;
    const Tensor slices = tensor_dense(volume, DTYPE_FLOAT32, self->volume);
    const Tensor sinograms = as_sinograms(self, frames);
    Buffer *packed = self->packed_frames;
    return (!packed || interleave(packed, packing, &sinograms, error)) &&
           linop->adjoint(linop, self->packed_volume, packed ? packed : frames, error) &&
           deinterleave(&slices, self->packed_volume, packing, (Finish){1, .masked = true}, error);
}

bool band_filter(const BandProjector *self, Buffer *frames, Error *error) {
    return view_filter_lines(self->filter, frames, self->frames.dims[0] * self->frames.dims[1],
                             error);
}

static bool apply_trust(const BandProjector *self, Buffer *frames, Error *error) {
    const int64_t *dims = self->frames.dims;
    return !self->trust ||
           runs_multiply(frames, frames, self->trust, (Runs){dims[0], dims[1] * dims[2]}, error);
}

bool band_weigh(const BandProjector *self, Buffer *frames, Error *error) {
    return apply_trust(self, frames, error) && band_filter(self, frames, error);
}

static bool forward(Linop *linop, Buffer *frames, const Buffer *volume, Error *error) {
    const BandProjector *self = (BandProjector *)linop;
    return band_project(self, frames, volume, error) && band_weigh(self, frames, error);
}

static bool adjoint(Linop *linop, Buffer *volume, const Buffer *frames, Error *error) {
    const BandProjector *self = (BandProjector *)linop;
    return vector_combine(self->spare, 0, frames, 1, space_floats(linop->range), error) &&
           band_filter(self, self->spare, error) && apply_trust(self, self->spare, error) &&
           band_backproject(self, volume, self->spare, error);
}

bool band_projector_open(BandProjector *self, Device *device, const Band *band,
                         const Monitor *monitor, Error *error) {
    *self = (BandProjector){.weighted = {.forward = forward, adjoint}};
    const Geometry *geometry = &self->geometry;
    if (!lay_out(self, band, error)) {
        return false;
    }
    self->volume = geometry_volume(geometry);
    self->frames = (Shape){3, {geometry->view_count, geometry->height, geometry->width}};
    self->weighted.domain = space_of(packing_unmixed(1), self->volume);
    self->weighted.range = space_of(packing_unmixed(1), self->frames);
    const ProjectorOptions options = {projector_choose(device, geometry, (ProjectorSpec){0}),
                                      .monitor = monitor_part(monitor, 0, 0)};
    const Packing packing = band->has_rays ? packing_unmixed(geometry->nz)
                                           : projector_packing(device, &options.choice,
                                                               geometry->nz, geometry->centers);
    return (self->linop = projector_new(device, geometry, packing, &options, error)) &&
           (self->packed_volume = buffer_new(device, space_bytes(self->linop->domain), error)) &&
           (band->has_rays ||
            (self->packed_frames = buffer_new(device, space_bytes(self->linop->range), error))) &&
           (self->spare = buffer_new(device, space_bytes(self->weighted.range), error)) &&
           open_filter(self, device, error);
}

void band_projector_close(BandProjector *self) {
    view_filter_free(self->filter);
    buffer_free(self->spare);
    buffer_free(self->packed_frames);
    buffer_free(self->packed_volume);
    linop_free(self->linop);
    free(self->tables);
}
