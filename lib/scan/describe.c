#include "lib/scan/describe.h"

#include "lib/center/center.h"
#include "lib/facility/setup.h"

#include <math.h>
#include <stdlib.h>

static bool has_key(FrameKeys keys, FrameKey wanted) {
    for (int64_t i = 0; i < keys.count; i++) {
        if (keys.values[i] == (double)wanted) {
            return true;
        }
    }
    return false;
}

// There is one for each stored frame, whether or not that is a view.
static bool keep_angles(Plan *plan, const Projections *found, ScanFacts *scan, Error *error) {
    double *angles = plan_allocate(plan, found->stored_count, sizeof *angles, error);
    for (int64_t i = 0; angles && i < found->stored_count; i++) {
        angles[i] = NAN;
    }
    for (int64_t view = 0; angles && view < found->angles.count; view++) {
        angles[found->stored ? found->stored[view] : view] = found->angles.radians[view];
    }
    scan->angles = series_of(angles, found->stored_count);
    return angles != NULL;
}

static bool needs_aligning(Plan *plan, const Projections *found, double pixel_um) {
    Stated stated;
    Error unused;
    return found->flips.rows || found->flips.columns ||
           !stated_read(plan, found, &(FieldFrames){0}, (PixelPitch){pixel_um, pixel_um}, &stated,
                        &unused) ||
           stated.shifts;
}

bool describe_stored_scan(Plan *plan, const Reader *file, Description *description, Error *error) {
    const ReaderInfo *info = reader_info(file);
    if (!(info->has_datasets || reader_scanner(file)) || info->shape.ndim < 2 ||
        info->shape.ndim > 4) {
        return true;
    }
    const ScanParts parts = scan_parts_find(file);
    const ScanFile stating = scan_file_of(file, &parts, plan->parser);
    const bool has_flats = parts.flats.text[0] || stated_flat_level(&stating) > 0;
    const bool has_darks = parts.darks.text[0] || stated_dark_level(&stating) > 0;
    if (!has_flats && !has_darks && !parts.angles.text[0] && !parts.image_key.text[0] &&
        isnan(stated_rotation(&stating).step)) {
        return true;
    }
    // Opening a scan rearranges its reader, and its faults are no faults of a copy or a filter.
    Plan aside = {plan->device, .parser = plan->parser};
    Error unused;
    ScanSpec spec = {.angles = {.unit = UNIT_UNKNOWN, .range.stop = NAN}};
    Projections found = {0};
    const bool is_open =
        plan_open_dataset(&aside, file, info->dataset, "input", &spec.frames, &unused) &&
        projections_open(&aside, &spec, &found, &unused);
    ScanFacts *scan = &description->scan;
    const unsigned lost = (has_flats || has_key(found.keys, KEY_FLAT) ? LOST_FLATS : 0) |
                          (has_darks || has_key(found.keys, KEY_DARK) ? LOST_DARKS : 0);
    scan->lost |= scan->values == VALUES_RAW ? lost : 0;
    if (!scan->is_known) {
        *scan = (ScanFacts){true, true, .values = lost ? VALUES_RAW : VALUES_UNKNOWN, .lost = lost};
        const ScanSetup setup = scan_setup_read(&stating);
        const double pixel_um = setup.pixel_size_um;
        if (is_cone(setup.cone) && info->shape.ndim == 3) {
            scan->beam = (BeamFacts){setup.cone, true,
                                     .center_row = isnan(setup.center_row)
                                                       ? (double)(info->shape.dims[1] - 1) / 2
                                                       : setup.center_row};
        }
        scan->lost |= is_open && needs_aligning(&aside, &found, pixel_um) ? LOST_ALIGNMENT : 0;
        if (!isnan(pixel_um) && !stores_rows_first(file)) {
            description->spacing_um[1] = info->shape.ndim >= 3 ? pixel_um : 0;
            description->spacing_um[2] = pixel_um;
        }
    }
    bool ok = true;
    if (!is_open || stores_rows_first(file) || parts.angles_are_guessed) {
        scan->lost |= LOST_ANGLES;
    } else if (found.angles.source != FROM_DEFAULT) {
        ok = keep_angles(plan, &found, scan, error);
    }
    plan_release(&aside);
    warnings_clear(&aside.warnings);
    return ok;
}

static double pixel_spacing(const Scan *scan) {
    return isnan(scan->info.pixel_um) ? 0 : scan->info.pixel_um * (double)scan->spec.binning;
}

// A single row counts as being as high as it is wide.
static double row_spacing(const Scan *scan) {
    const ScanInfo *info = &scan->info;
    if (scan->geometry.height == 1 || isnan(info->pixel_um)) {
        return pixel_spacing(scan);
    }
    return info->sweep_centers
               ? 0
               : info->pixel_um * ((double)llabs(info->rows.given.step) * info->row_pitch);
}

static double earlier_binning(const Scan *scan) {
    return fmax(scan->spec.earlier_binning, 1);
}

static ValueKind values_made(const Scan *scan) {
    if (scan->raw.preparation.correction.minus_log) {
        return VALUES_LINE_INTEGRALS;
    }
    return scan->info.fields.flats.field         ? VALUES_TRANSMISSION
           : scan->spec.minus_log == GIVEN_FALSE ? VALUES_LINE_INTEGRALS
                                                 : VALUES_UNKNOWN;
}

// The frames are upright by now.
static BeamFacts beam_of_line_integrals(const Scan *scan) {
    const ScanInfo *info = &scan->info;
    const bool knows_direction = info->beam.finds_direction || abs(scan->spec.beam.direction) == 1;
    if (!info->beam.has_rays) {
        return (BeamFacts){0};
    }
    const Range rows = info->rows.given;
    const double bin = (double)scan->raw.preparation.binning.rows;
    const double step = rows.count > 1 ? (double)rows.step : bin;
    BeamFacts beam = {info->beam.setup.cone, true,
                      (info->beam.setup.center_row - (double)rows.start - (bin - 1) / 2) / step,
                      .laminography_deg = info->found->laminography_deg,
                      .direction = knows_direction ? info->found->direction : 0};
    beam.cone.pixel_mm *= (double)scan->spec.binning;
    return beam;
}

Description describe_line_integrals(const Scan *scan, const Shape *shape) {
    const ScanInfo *info = &scan->info;
    const Geometry *geometry = &scan->geometry;
    const bool is_joined = scan->stitch.pairs != NULL;
    // A doubtful centre is searched for again, so that the reconstruction says that it is doubtful.
    const bool has_center =
        is_joined || info->center_source == FROM_USER ||
        (info->center_source == FROM_SEARCH && info->found->confidence >= DOUBTFUL_CONFIDENCE);
    const bool has_angles = info->projections.angles.source != FROM_DEFAULT;
    return (Description){
        *shape, .spacing_um = {0, shape->ndim == 3 ? row_spacing(scan) : 0, pixel_spacing(scan)},
        .scan = {
            .is_known = true,
            .is_of_file = scan->spec.is_checked,
            .is_whole = is_joined || scan->spec.half_acquisition == GIVEN_FALSE,
            .is_per_cm = scan->spec.is_per_cm,
            .values = values_made(scan),
            .lost = (!has_center && scan->spec.center.kind == CENTER_AUTO ? LOST_CENTER : 0) |
                    (info->beam.has_rays && info->rows.is_reversed ? LOST_BEAM : 0),
            .beam = beam_of_line_integrals(scan),
            .binning = earlier_binning(scan) * (double)scan->spec.binning,
            .angles = series_of(has_angles ? geometry->angles : NULL, geometry->view_count),
            .centers = series_collapsed(
                series_of(has_center ? geometry->centers : NULL, geometry->height)),
        }};
}

double scan_voxel_um(const Scan *scan) {
    return scan->geometry.rays && scan->spec.beam.voxel_um > 0 ? scan->spec.beam.voxel_um
                                                               : pixel_spacing(scan);
}

Description describe_slices(const Scan *scan) {
    if (scan->geometry.rays) {
        const double side = scan->geometry.has_orbit ? scan_voxel_um(scan) : 0;
        const bool is_per_pixel = scan->geometry.has_orbit && scan->spec.beam.voxel_um == 0;
        return (Description){.units = scan->spec.is_per_cm ? "1/cm"
                                      : is_per_pixel       ? "1/pixel"
                                                           : "1/voxel",
                             .spacing_um = {scan->info.sweep_centers
                                                ? 0
                                                : side * (double)scan->info.beam.slices.step,
                                            side, side}};
    }
    return (Description){
        .units = scan->spec.is_per_cm ? "1/cm" : "1/pixel",
        .spacing_um = {row_spacing(scan), pixel_spacing(scan), pixel_spacing(scan)}};
}

double scan_value_scale(const Scan *scan) {
    const Geometry *geometry = &scan->geometry;
    if (geometry->rays && (!geometry->has_orbit || scan->spec.beam.voxel_um > 0)) {
        const double pitch = geometry->has_orbit ? geometry->orbit.column_pitch
                                                 : vector_length(geometry->rays->across);
        return scan->spec.is_per_cm ? 1e4 * pitch / pixel_spacing(scan) : 1;
    }
    return (scan->spec.is_per_cm ? 1e4 / scan->info.pixel_um : 1 / earlier_binning(scan)) /
           (double)scan->spec.binning;
}
