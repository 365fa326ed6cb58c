// Scans whose rays do not keep to their rows: cones, helices, laminography and vectors.

#include "lib/scan/passes.h"

#include "lib/geometry/coverage.h"
#include "lib/geometry/rays.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DEGREE (M_PI / 180)
#define MOST_MISSING (12 * DEGREE)
#define MOST_MISSING_FOR_SOLVERS (90 * DEGREE)
#define USUAL_SAMPLE 0.7 // of the radius that the detector sees
#define SOLVER_HALO 8    // slices

static double or_else(double value, double otherwise) {
    return isnan(value) ? otherwise : value;
}

// The file counts stored pixels, and the user counts the selected ones.
static bool take_stated(Scan *scan, const ScanSetup *stated, Error *error) {
    const Source *frames = &scan->info.projections.frames;
    const Selection *selection = &frames->selection;
    const BeamSpec *given = &scan->spec.beam;
    BeamSetup *setup = &scan->info.beam.setup;
    const Range columns = selection->box.ranges[selection->axes[2]];
    const Range rows =
        selection->axes[1] == NEW_AXIS ? range_of(0, 1) : selection->box.ranges[selection->axes[1]];
    const bool is_stated = is_cone(stated->cone) && !given->is_parallel;
    setup->center_row = (double)(rows.count - 1) / 2;
    if (is_stated && !scan->info.projections.is_planar) {
        const double middle = (double)(frames->whole.dims[selection->axes[1]] - 1) / 2;
        setup->center_row =
            (or_else(stated->center_row, middle) - (double)rows.start) / (double)rows.step;
    }
    setup->center_row = or_else(given->center_row, setup->center_row);
    if (is_stated || given->has_cone) {
        setup->cone = (Cone){
            or_else(given->cone.source_axis_mm, stated->cone.source_axis_mm),
            or_else(given->cone.source_detector_mm, stated->cone.source_detector_mm),
            or_else(given->cone.pixel_mm, stated->cone.pixel_mm * (double)llabs(columns.step)),
            or_else(given->cone.rise_mm, stated->cone.rise_mm * (rows.step < 0 ? -1 : 1))};
    }
    scan->info.beam.is_stated = is_stated;
    return !(is_stated || given->has_cone) || cone_check(setup->cone, error);
}

bool scan_read_beam(Scan *scan, const ScanSetup *stated, Error *error) {
    ScanSpec *spec = &scan->spec;
    ScanBeam *beam = &scan->info.beam;
    const BeamSpec *given = &spec->beam;
    if (!take_stated(scan, stated, error)) {
        return false;
    }
    const bool has_cone = is_cone(beam->setup.cone);
    beam->has_rays =
        given->vectors ||
        (!spec->has_matrix && (has_cone || given->laminography_deg != 0 || given->depth > 0 ||
                               given->voxel_um > 0 || !isnan(given->center_row)));
    if (!beam->has_rays) {
        beam->setup.cone = (Cone){0};
        return true;
    }
    // No vendor's sign is certain, and a file's data may contradict the default.
    beam->finds_direction =
        has_cone && spec->needs_axis &&
        (given->direction == DIRECTION_AUTO ||
         (given->direction == 0 && (spec->center.kind == CENTER_AUTO || spec->is_checked)));
    if (spec->center.kind == CENTER_AUTO && !given->has_tilt) {
        spec->tilt_deg = NAN;
    }
    if (given->makes_volume) {
        beam->rows = spec->rows;
        beam->slices_text = spec->slices;
        spec->rows = ":";
        spec->slices = NULL;
    }
    return spec->center.kind != CENTER_LIST ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "center",
                   "This beam takes one centre, and not one for each row. Give that of "
                   "\"center_row\", and \"tilt_deg\".");
}

BeamSetup scan_beam_setup(const Scan *scan) {
    const ScanInfo *info = &scan->info;
    const CenterSpec *center = &scan->spec.center;
    const SweepSpec *sweep = &scan->spec.sweep;
    const Preparation *preparation = &scan->raw.preparation;
    BeamSetup setup = info->beam.setup;
    setup.center = center->values ? center->values[0]
                   : sweep->has_ends
                       ? (sweep->first + sweep->last) / 2
                       : or_else(info->found->center, (double)(preparation->width - 1) / 2);
    setup.tilt_deg = info->found->tilt_deg;
    setup.laminography_deg = info->found->laminography_deg;
    setup.direction = info->found->direction;
    setup.pixel_um = info->pixel_um;
    setup.row_pitch = info->row_pitch;
    setup.voxel_um = scan->spec.beam.voxel_um;
    setup.bin_rows = preparation->binning.rows;
    setup.bin_columns = preparation->binning.columns;
    setup.spare_rows = (double)(info->rows.all % setup.bin_rows);
    setup.spare_columns = (double)(preparation->width % setup.bin_columns);
    return setup;
}

bool scan_turns_frames(const Scan *scan) {
    const ScanSpec *spec = &scan->spec;
    const bool is_slow_anyway =
        is_cone(scan->info.beam.setup.cone) && scan->info.found->laminography_deg != 0;
    return !scan->info.beam.has_rays || !spec->beam.makes_volume ||
           (spec->is_for_solver && !is_slow_anyway);
}

static bool pick_vectors(const Scan *scan, BeamSetup *setup, Error *error) {
    const BeamSpec *given = &scan->spec.beam;
    const ScanInfo *info = &scan->info;
    double *picked =
        plan_allocate(scan->plan, info->views.count, VECTOR_NUMBERS * sizeof *picked, error);
    if (picked && given->vector_count != info->all_views) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "vectors",
                       "There are %" PRId64 " rows of \"vectors\" for %" PRId64
                       " views. Give one for each view.",
                       given->vector_count, info->all_views);
    }
    setup->vectors = picked;
    for (int64_t i = 0; picked && i < info->views.count; i++) {
        if (!info->found->is_skipped[i]) {
            memcpy(picked,
                   given->vectors + (info->views.start + i * info->views.step) * VECTOR_NUMBERS,
                   VECTOR_NUMBERS * sizeof *picked);
            picked += VECTOR_NUMBERS;
        }
    }
    return picked != NULL;
}

static bool aim_whole(Scan *scan, Error *error) {
    const ScanSpec *spec = &scan->spec;
    const bool is_half = scan->info.found->is_half_acquisition;
    Geometry *whole = &scan->info.beam.whole;
    BeamSetup setup = scan_beam_setup(scan);
    if (scan_turns_frames(
            scan)) { // Turning the frames keeps their rows at the same height on the axis.
        setup.row_pitch /= cos(setup.tilt_deg * DEGREE);
        setup.tilt_deg = 0;
    }
    *whole = scan->geometry;
    const double last = (double)(scan->raw.preparation.width - 1);
    const double reach = fmin(fmax(setup.center, last - setup.center), last) + 0.5;
    const int64_t side = is_half ? (int64_t)(2 * reach / (double)setup.bin_columns) : whole->width;
    whole->ny = spec->beam.size.ndim ? spec->beam.size.dims[0] : min64(side, LONGEST_SIDE);
    whole->nx = spec->beam.size.ndim ? spec->beam.size.dims[1] : min64(side, LONGEST_SIDE);
    whole->nz = spec->beam.depth;
    whole->uses_far_side =
        is_half || (spec->half_acquisition != GIVEN_FALSE && setup.laminography_deg == 0 &&
                    axis_is_far_off(setup.center, scan->raw.preparation.width));
    ViewRays *rays =
        plan_allocate(scan->plan, whole->view_count, sizeof *rays + sizeof(double), error);
    if (!rays || (spec->beam.vectors && !pick_vectors(scan, &setup, error)) ||
        !beam_aim(&setup, whole, rays, (double *)(rays + whole->view_count), error)) {
        return false;
    }
    // Views that are left out must not move the volume.
    const Angles *angles = &scan->info.projections.angles;
    if (whole->orbit.rise != 0 && whole->view_count < angles->count) {
        whole->orbit.middle_angle =
            setup.direction * beam_orbit(&setup, angles->radians, angles->count).middle_angle;
        whole->nz = spec->beam.depth ? spec->beam.depth
                                     : beam_usual_depth(&whole->orbit, angles->radians,
                                                        angles->count, whole->height);
        rays_follow_orbit(whole, rays);
    }
    return beam_check_volume(whole, error);
}

static bool parse_range(const char *field, const char *text, int64_t length, Range *range,
                        Error *error) {
    Selection selection;
    if (!selection_parse(text ? text : ":", &(Shape){1, {length}}, &selection, error)) {
        return BLAME(error, field);
    }
    *range = selection.box.ranges[0];
    range->step = range->count == 1 ? 1 : range->step;
    return (range->count > 0 && range->step > 0) ||
           FAIL_AT(error, ERROR_INVALID_VALUE, field,
                   "With this beam, \"%s\" must pick some of %" PRId64
                   " and run forwards, and \"%.100s\" does not.",
                   field, length, text);
}

// A row stands for the slice that it sees on the axis.
static bool slices_at_rows(const Scan *scan, const char *field, Range rows, Range *slices,
                           Error *error) {
    const Geometry *whole = &scan->info.beam.whole;
    const Orbit *orbit = &whole->orbit;
    const double bin = (double)scan->raw.preparation.binning.rows;
    if (!whole->has_orbit || orbit->rise != 0) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, field,
                       "With a helix or \"vectors\", a row sees no one slice. Use \"slices\", or "
                       "crop the detector with \"select\".");
    }
    const double pitch = orbit->row_pitch / cos(orbit->lean);
    int64_t ends[2];
    for (int i = 0; i < 2; i++) {
        const double row = floor((double)(i ? range_last(rows) : rows.start) / bin);
        ends[i] = (int64_t)floor((row - orbit->center_row) * pitch + (double)whole->nz / 2);
    }
    const int64_t step = max64(llround((double)rows.step / bin * pitch), 1);
    const Range within = range_clip(range_of(ends[0], ends[1] - ends[0] + 1), whole->nz);
    *slices = (Range){within.start, step, divide_up(within.count, step)};
    return within.count > 0 ||
           FAIL_AT(error, ERROR_INVALID_VALUE, field,
                   "These rows see no slice of the volume. Use \"slices\", or raise \"depth\".");
}

static bool choose_slices(Scan *scan, Error *error) {
    ScanBeam *beam = &scan->info.beam;
    const SweepSpec *sweep = &scan->spec.sweep;
    const int64_t all = scan->info.rows.all;
    const char *field = sweep->row ? "row" : "rows";
    Range rows;
    Range picked;
    beam->slices = range_of(0, beam->whole.nz);
    if (!parse_range(field, sweep->row ? sweep->row : beam->rows, all, &rows, error) ||
        ((rows.count < all || (sweep->row && all > 1)) &&
         !slices_at_rows(scan, field, rows, &beam->slices, error)) ||
        !parse_range("slices", beam->slices_text, beam->slices.count, &picked, error)) {
        return false;
    }
    scan->info.rows.sweep_row = rows.count < all ? rows.start + rows.count / 2 * rows.step : -1;
    picked = sweep->step > 0 ? range_narrow(picked, range_of(picked.count / 2, 1)) : picked;
    beam->slices = range_narrow(beam->slices, picked);
    return true;
}

// A solver explains all that its rows see. A file's sample may go on above and below the volume, so
// its grid may be higher than that. Laminography has no such end, and takes the volume as it is.
static Range grid_for_solver(const Scan *scan, Range rows) {
    const ScanBeam *beam = &scan->info.beam;
    Geometry inscribed = beam->whole;
    const bool grows = scan->spec.is_checked && inscribed.has_orbit && inscribed.orbit.lean == 0 &&
                       inscribed.height > 1;
    if (grows) {
        inscribed.nx = inscribed.ny =
            (int64_t)((double)max64(inscribed.nx, inscribed.ny) * M_SQRT1_2);
    }
    Range seen = rays_slices_for(&inscribed, range_of(0, inscribed.view_count), rows);
    seen = grows ? seen : range_clip(seen, inscribed.nz);
    const int64_t first = seen.count ? min64(seen.start, beam->slices.start) : beam->slices.start;
    return range_of(first,
                    max64(seen.count ? seen.start + seen.count : 0, range_last(beam->slices) + 1) -
                        first);
}

// The scan reads only the rows that the slices need. A helix is weighed by the detector's edges.
static bool crop_to_slices(Scan *scan, Error *error) {
    ScanBeam *beam = &scan->info.beam;
    const Geometry *whole = &beam->whole;
    const bool solves = scan->spec.is_for_solver;
    const int64_t halo = solves ? SOLVER_HALO : 0;
    Orbit widest = whole->orbit;
    widest.center = 0;
    const int64_t margin = solves ? 0 : orbit_filter_margin(&widest, whole->width);
    Range rows =
        rays_rows_for(whole, range_of(0, whole->view_count),
                      range_of(beam->slices.start - halo,
                               range_last(beam->slices) + 1 - beam->slices.start + 2 * halo));
    rows = range_clip(range_of(rows.start - margin, rows.count + 2 * margin), whole->height);
    rows = rows.count == 0 || whole->orbit.rise != 0 ||
                   (solves && beam->slices.count == whole->nz && !scan->spec.is_checked)
               ? range_of(0, whole->height)
               : rows;
    beam->grid = solves ? grid_for_solver(scan, rows) : range_of(0, whole->nz);
    ViewRays *rays = plan_allocate(scan->plan, whole->view_count, sizeof *rays, error);
    if (rays) {
        scan->geometry = rays_crop(whole, rows, beam->grid, rays);
        scan->info.rows.slices = rows;
        scan->info.rows.given = range_narrow(scan->info.rows.of_volume, rows);
    }
    return rays && beam_check_volume(&scan->geometry, error);
}

// The angle that the views lack for a whole reconstruction.
static double missing_angle(const Scan *scan, const Coverage *coverage) {
    const Orbit *orbit = &scan->info.beam.whole.orbit;
    const bool *crosses = scan->info.found->extent.crosses;
    const double radius =
        seen_radius(orbit, coverage->near_side) * (crosses[0] || crosses[1] ? 1 : USUAL_SAMPLE);
    const double needed =
        orbit->lean != 0 ? 2 * M_PI : M_PI + 2 * asin(fmax(radius, 0) * orbit->spread);
    const double step = coverage->arc.length / (double)scan->geometry.view_count;
    return fmax(needed - coverage->arc.length,
                coverage->arc.widest_gap > 6 * step ? coverage->arc.widest_gap : 0);
}

static bool covers_a_slice(const Geometry *whole, const Coverage *coverage) {
    for (int64_t slice = 0; slice < whole->nz; slice++) {
        if (covered_radius(whole, coverage, slice) > 0) {
            return true;
        }
    }
    return false;
}

// A user who has given the angles, or picked the views, knows what they cover.
static bool judge_coverage(const Scan *scan, const Coverage *coverage, Error *error) {
    const ScanSpec *spec = &scan->spec;
    const Geometry *whole = &scan->info.beam.whole;
    const double missing = missing_angle(scan, coverage);
    const bool has_skips = whole->view_count < scan->info.views.count;
    const bool is_meant = spec->views || !spec->is_checked || spec->only_warns ||
                          (!has_skips && scan->info.projections.angles.source == FROM_USER);
    const char *needed = whole->orbit.lean != 0 ? "the full turn that laminography needs"
                                                : "half a turn plus the fan angle";
    if (spec->beam.masks && !covers_a_slice(whole, coverage)) {
        return FAIL_AT(
            error, ERROR_INVALID_VALUE,
            coverage->near_side <= 0 ? "center"
            : whole->orbit.rise != 0 ? "cone"
                                     : "center_row",
            "The views cover no voxel of the volume: %s. To go on, set \"mask\" to false.",
            coverage->near_side <= 0 ? "the centre is off the detector"
            : whole->orbit.rise != 0 ? "the helix is shorter than half a turn, or \"rise_mm\" is "
                                       "more than twice the detector's height at the axis"
                                     : "its slices are all above or below the detector");
    }
    if (!is_meant &&
        missing > (spec->is_for_solver && !has_skips ? MOST_MISSING_FOR_SOLVERS : MOST_MISSING)) {
        return FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, has_skips ? "views" : "angles",
                       "The views%s lack %.0f degrees of %s. Was the scan aborted? To reconstruct "
                       "from what there is, give \"views\": \":\".",
                       has_skips ? " that are not dark or blocked" : "", missing / DEGREE, needed);
    }
    if (!spec->is_for_solver && missing > MOST_MISSING) {
        PLAN_WARN(scan->plan,
                  "The views lack %.0f degrees of %s, so the slices are smeared and too faint. If "
                  "the scan was complete, check \"angles\" and \"angle_unit\".",
                  missing / DEGREE, needed);
    }
    return true;
}

bool scan_aim_beam(Scan *scan, Error *error) {
    return !scan->info.beam.has_rays || !scan->spec.beam.makes_volume ||
           (aim_whole(scan, error) && choose_slices(scan, error) && crop_to_slices(scan, error));
}

bool scan_check_coverage(void *state, Pass *pass, Error *error) {
    (void)pass;
    const Scan *scan = state;
    Coverage coverage;
    const bool ok = coverage_find(&scan->info.beam.whole, &coverage, error) &&
                    judge_coverage(scan, &coverage, error);
    coverage_release(&coverage);
    return ok;
}

bool scan_missing_angle(const Scan *scan, double *missing, Error *error) {
    Coverage coverage;
    const bool ok = coverage_find(&scan->info.beam.whole, &coverage, error);
    *missing = ok ? missing_angle(scan, &coverage) : 0;
    coverage_release(&coverage);
    return ok;
}
