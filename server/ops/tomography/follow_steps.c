#include "server/ops/tomography/follow_steps.h"

#include "lib/format/remote.h"
#include "lib/scan/passes.h"
#include "server/ops/tomography/scan_params.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define LEAST_CONFIDENCE 0.3
#define WIDEST_FAN (M_PI / 6)

static bool open_as_it_is(Call *call, ScanPurpose purpose, ScanSpec *spec, Error *error) {
    const Following *self = call->state;
    const char *path = json_text(json_get(call->params, "input"), "file");
    return ((!call->followed->may_grow ||
             readers_allow_growth(call->plan.parser, path, self->progress.stored, error)) ||
            BLAME(error, "input")) &&
           read_scan_spec(call, purpose, spec, error);
}

static void take_described_frames(Call *call, ScanSpec *spec) {
    const ScanProgress *progress = &((const Following *)call->state)->progress;
    scan_apply_cut(&call->plan, spec, (ScanCut){progress->frames, progress->planned_views});
    spec->views = spec->slices = NULL;
    spec->skip_count = 0;
    spec->shifts = (ShiftSpec){.is_given = spec->shifts.is_given};
    spec->fits_hardening = spec->keeps_survey = false;
    spec->flat_timing = spec->flat_timing == FLATS_EIGEN ? FLATS_MEAN : spec->flat_timing;
    spec->stripes = (Stripes){0};
}

// The preview leaves out all that needs the whole scan.
static void simplify(const Following *self, const double *center, ScanSpec *spec) {
    spec->center = (CenterSpec){CENTER_NUMBER, center, 1};
    spec->tilt_deg = isnan(self->center) ? spec->beam.tilt_deg : self->tilt_deg;
    spec->beam.has_tilt = spec->needs_axis = true;
    spec->beam.direction = self->direction ? self->direction : spec->beam.direction == -1 ? -1 : 1;
    spec->is_checked = spec->skips_bad_views = spec->retrieves_phase = spec->center_is_optional =
        false;
    spec->half_acquisition = GIVEN_FALSE;
    spec->flux = spec->flux == FLUX_MONITOR ? FLUX_MONITOR : FLUX_NONE;
    spec->flat_timing = FLATS_MEAN;
    spec->rows = ":";
}

static bool plan_preview(Call *call, ScanSpec *spec, Error *error) {
    Following *self = call->state;
    double *center = plan_allocate(&call->plan, 1, sizeof *center, error);
    if (!center) {
        return false;
    }
    const bool is_given = spec->center.values != NULL;
    *center = is_given              ? spec->center.values[spec->center.count / 2]
              : isnan(self->center) ? (double)(source_shape(&spec->frames).dims[2] - 1) / 2
                                    : self->center;
    const bool has_direction = abs(spec->beam.direction) == 1;
    simplify(self, center, spec);
    Scan *scan = scan_open(&call->plan, spec, error);
    if (!scan) {
        return false;
    }
    const Cone cone = scan->info.beam.setup.cone;
    const Angles *angles = &scan->info.projections.angles;
    self->needs_axis = !is_given || (is_cone(cone) && !has_direction);
    self->travelled =
        (angles_travelled(angles->radians, angles->count) - is_cone(cone) * WIDEST_FAN) / M_PI;
    return ((cone.rise_mm == 0 && spec->beam.laminography_deg == 0) ||
            FAIL_AT(error, ERROR_INVALID_VALUE, "follow",
                    "A helix or laminography has no preview. Leave \"preview\" out.")) &&
           scan_plan_centers(scan, error) && scan_plan_line_integrals(scan, error) &&
           orthoslices_plan(&self->slices, scan, param_choice(call->params, "filter", FILTER_NAMES),
                            param_number(call->params, "cutoff", 1), &self->has_changed, error);
}

static bool plan_look(Call *call, Error *error) {
    Following *self = call->state;
    const ScanProgress *progress = &self->progress;
    ScanSpec spec;
    if (!open_as_it_is(call, FOR_LINE_INTEGRALS, &spec, error) ||
        !(self->has_progress = scan_progress(&call->plan, &spec, &self->progress, error))) {
        return false;
    }
    call->followed->cut.planned_views = progress->planned_views;
    if (!progress->has_keys && !followed_keep(call, &spec.frames, error)) {
        return false;
    }
    if (progress->views == 0) {
        return FAIL_AT(error, ERROR_NO_SIGNAL, "input",
                       "The scan has %" PRId64 " whole frames, and no projection with its angle.",
                       progress->stored);
    }
    take_described_frames(call, &spec);
    const bool can_preview =
        progress->has_angles || progress->planned_views > 0 || !progress->is_growing;
    if (self->preview && can_preview) {
        return plan_preview(call, &spec, error);
    }
    Projections projections;
    spec.has_matrix = true; // The angles are not needed.
    return (!progress->has_keys || (projections_open(&call->plan, &spec, &projections, error) &&
                                    followed_keep(call, &projections.frames, error))) &&
           (!self->preview ||
            FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "angles",
                    "The preview needs angles. Give \"angles\" with a \"count\"."));
}

const Op LOOK_STEP = {.name = "fbp", .plan = plan_look};

typedef struct {
    Following *following;
    const Scan *scan;
} Search;

static bool take_axis(void *state, Pass *pass, Error *error) {
    (void)pass, (void)error;
    const Search *search = state;
    const Findings *found = search->scan->info.found;
    if (found->confidence >= LEAST_CONFIDENCE) {
        search->following->center = found->center;
        search->following->tilt_deg = found->tilt_deg;
        search->following->direction = found->direction;
    }
    return true;
}

static bool plan_axis(Call *call, Error *error) {
    ScanSpec spec;
    Search *search = plan_allocate(&call->plan, 1, sizeof *search, error);
    if (!search || !open_as_it_is(call, FOR_FINDING_CENTER, &spec, error)) {
        return false;
    }
    take_described_frames(call, &spec);
    spec.rows = ":";
    *search = (Search){call->state, scan_open(&call->plan, &spec, error)};
    return search->scan && plan_add_step(&call->plan, take_axis, search, error);
}

const Op AXIS_STEP = {.name = "fbp", .plan = plan_axis};
