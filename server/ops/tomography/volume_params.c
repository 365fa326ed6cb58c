#include "server/ops/tomography/volume_params.h"

#include "lib/base/digest.h"
#include "lib/scan/describe.h"
#include "lib/scan/passes.h"

#include <inttypes.h>
#include <math.h>

const Param MASK_PARAM[] = {
    {"mask", &BOOLEAN_TYPE, .fallback = "true",
     .help = "Zero each slice outside its inscribed circle, and what the views of a cone or of "
             "laminography do not cover."},
    {0},
};

const Param PART_PARAMS[] = {
    {"slices", &TEXT_TYPE,
     .help = "Make only these of the volume's slices: \"start:stop:step\". A lambda that is "
             "searched for is that of these alone."},
    {"dry_run", &BOOLEAN_TYPE, .fallback = "false",
     .help = "Check all, find the centre and lambda and give the result, but make no slices."},
    {0},
};

bool read_volume_spec(Call *call, const Shape *size, VolumeSpec *spec, Error *error) {
    *spec = (VolumeSpec){size ? *size : read_size(call), param_flag(call->params, "mask", true),
                         .projector = read_projector_spec(call)};
    return input_open_optional(call, "initial", &spec->initial, error);
}

bool plan_volume(Call *call, const ScanSpec *spec, const Shape *size, Volume *volume,
                 Error *error) {
    VolumeSpec wanted;
    if (!read_volume_spec(call, size, &wanted, error)) {
        return false;
    }
    Scan *scan = scan_open(&call->plan, spec, error);
    return scan && check_method(call, &scan->geometry, error) &&
           (spec->has_matrix || scan_plan_centers(scan, error)) &&
           scan_plan_line_integrals(scan, error) && volume_open(volume, scan, &wanted, error);
}

// Parts that are made at different times must show that they read the same files.
static void report_fingerprint(Call *call) {
    uint64_t digest = DIGEST_START;
    for (int i = 0; i < call->plan.file_count; i++) {
        digest = stamps_digest(reader_files(call->plan.files[i]), digest);
    }
    ShortText text = {""};
    text_append(text.text, sizeof text.text, "%016" PRIx64, digest);
    json_set_text(call->result, "fingerprint", text.text);
}

void report_volume(Call *call, const Volume *volume, int64_t halo) {
    const Scan *scan = volume->scan;
    const bool is_dry = param_flag(call->params, "dry_run", false);
    report_scan(call, scan);
    if (!json_get(call->params, "size")) {
        json_set_integer(call->used, "size", volume_geometry(volume).nx);
    }
    json_set_text(call->result, "units", volume->product.description.units);
    if (volume->product.description.spacing_um[2] > 0) {
        json_set_number(call->result, "voxel_size_um", scan_voxel_um(scan));
    }
    if (scan->geometry.rays) {
        json_set_integer(call->used, "depth", scan->info.beam.whole.nz);
    }
    report_projector(call, &volume->projector);
    if (is_dry || json_get(call->params, "slices")) {
        report_fingerprint(call);
    }
    if (is_dry) {
        json_set(call->result, "shape", json_shape(&volume->product.shape));
        json_set_integer(call->result, "halo", halo);
    }
}
