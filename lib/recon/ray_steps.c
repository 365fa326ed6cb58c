#include "lib/recon/ray_steps.h"

#include "lib/base/system.h"
#include "lib/device/paging.h"
#include "lib/recon/fdk.h"

#include <stdlib.h>

#define BAND_SLICES 12
#define LEAST_BAND_SHARE 0.25 // of the mean square of all data
#define COMPARED_VIEWS 8

bool ray_has_start(const Geometry *geometry) {
    return geometry->has_orbit && (geometry->orbit.lean == 0 || geometry->orbit.rise == 0);
}

bool ray_start(const ReconSlab *slab, HeldOut held, Error *error) {
    Device *device = slab->slices->device;
    const Geometry *geometry = &slab->geometry;
    if (!ray_has_start(geometry)) {
        return buffer_zero(slab->slices, error);
    }
    const RayTiling tiling = ray_tiling(device, geometry, fdk_needs(device, geometry));
    Fdk *fdk =
        fdk_new(device, geometry,
                &(FdkDesign){FILTER_RAMP, 1, held, monitor_part(&slab->monitor, 0, 0)}, error);
    const bool ok =
        fdk && ray_sweep_back(&tiling, fdk_adder(fdk), slab->slices, slab->sinogram, error);
    fdk_free(fdk);
    return ok;
}

// The projector's own bytes cover the slabs of voxels.
int64_t ray_start_bytes(const Device *device, const Geometry *geometry) {
    if (!ray_has_start(geometry)) {
        return view_filter_bytes(device, geometry, packing_unmixed(1));
    }
    const RayTiling tiling = ray_tiling(device, geometry, fdk_needs(device, geometry));
    return fdk_bytes(device, geometry) +
           ray_tiling_bytes(&tiling, ray_tiling_rows(&tiling, range_of(0, geometry->nz),
                                                     ray_slab_slices(device, geometry)));
}

bool ray_filter_frames(const ViewFilter *filter, Buffer *frames, Space range, HeldOut held,
                       Error *error) {
    const int64_t *dims = range.shape.dims;
    const Tensor whole = tensor_dense(frames, DTYPE_FLOAT32, range.shape);
    const int64_t most =
        range.is_on_host ? max64(paging_bytes(frames->device) / (space_bytes(range) / dims[0]), 1)
                         : dims[0];
    bool ok = vector_hold_out(frames, held, dims[1] * dims[2], space_floats(range), error);
    for (int64_t first = 0; ok && first < dims[0]; first += most) {
        const Tensor part = tensor_narrow(&whole, 0, range_of(first, min64(most, dims[0] - first)));
        Page page;
        ok = page_open(&page, &part, PAGE_UPDATE, error) &&
             view_filter_lines(filter, page.tensor.buffer, part.layout.shape.dims[0] * dims[1],
                               error);
        ok = page_close(&page, ok, error);
    }
    return ok;
}

static bool band_has_sample(const ReconSlab *whole, Range rows, float *frame, bool *has_sample,
                            Error *error) {
    const Geometry *geometry = &whole->geometry;
    const int64_t pixels = geometry->height * geometry->width;
    double squares[2] = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < COMPARED_VIEWS; i++) {
        ok = buffer_read_at(whole->sinogram,
                            i * geometry->view_count / COMPARED_VIEWS * pixels *
                                (int64_t)sizeof *frame,
                            frame, pixels * (int64_t)sizeof *frame, error);
        for (int64_t k = 0; ok && k < pixels; k++) {
            const int64_t row = k / geometry->width;
            squares[0] += (double)frame[k] * frame[k] / (double)geometry->height;
            squares[1] += row >= rows.start && row < rows.start + rows.count
                              ? (double)frame[k] * frame[k] / (double)rows.count
                              : 0;
        }
    }
    *has_sample = squares[1] >= LEAST_BAND_SHARE * squares[0];
    return ok;
}

static bool copy_band(RayBand *band, const ReconSlab *whole, Range rows, float *frame,
                      Error *error) {
    const Geometry *geometry = &whole->geometry;
    Device *device = whole->sinogram->device;
    ReconSlab *slab = &band->slab;
    const Range slices = range_clip(
        rays_slices_for(geometry, range_of(0, geometry->view_count), rows), geometry->nz);
    if (slices.count == 0 ||
        !(band->rays = allocate(geometry->view_count, sizeof *band->rays, error))) {
        return slices.count == 0;
    }
    *slab = (ReconSlab){rays_crop(geometry, rows, slices, band->rays), whole->projector,
                        .own = range_of(0, slices.count), .monitor = whole->monitor};
    geometry_spaces(&slab->geometry, packing_unmixed(1), &slab->domain, &slab->range);
    slab->domain.is_on_host = slab->range.is_on_host = whole->range.is_on_host;
    const int64_t row_bytes = geometry->width * (int64_t)sizeof *frame;
    bool ok = (slab->sinogram = space_buffer(device, slab->range, 1, error)) &&
              (slab->slices = space_buffer(device, slab->domain, 1, error));
    for (int64_t view = 0; ok && view < geometry->view_count; view++) {
        ok = buffer_read_at(whole->sinogram, (view * geometry->height + rows.start) * row_bytes,
                            frame, rows.count * row_bytes, error) &&
             buffer_write_at(slab->sinogram, view * rows.count * row_bytes, frame,
                             rows.count * row_bytes, error);
    }
    return ok;
}

bool ray_band_take(RayBand *band, const ReconSlab *whole, Error *error) {
    const Geometry *geometry = &whole->geometry;
    const Orbit *orbit = &geometry->orbit;
    *band = (RayBand){0};
    if (!geometry->has_orbit || orbit->lean != 0 || orbit->rise != 0) {
        return true;
    }
    const int64_t count = (int64_t)ceil(BAND_SLICES / orbit->row_pitch);
    const Range rows =
        range_clip(range_of(llround(orbit->center_row) - count / 2, count), geometry->height);
    if (rows.count < count || 3 * count > geometry->height) {
        return true;
    }
    float *frame = allocate(geometry->height * geometry->width, sizeof *frame, error);
    bool has_sample = false;
    const bool ok = frame && band_has_sample(whole, rows, frame, &has_sample, error) &&
                    (!has_sample || copy_band(band, whole, rows, frame, error));
    free(frame);
    return ok;
}

void ray_band_release(RayBand *band) {
    buffer_free(band->slab.slices);
    buffer_free(band->slab.sinogram);
    free(band->rays);
}
