#include "lib/recon/fbp.h"
#include "server/ops/reconstruction.h"

static const Param PARAMS[] = {
    {"filter", &CHOICE_TYPE, .fallback = "\"ramp\"", .choices = FILTER_NAMES,
     .help = "The window on the ramp filter. Any but ramp trades sharpness for less noise."},
    {"cutoff", &NUMBER_TYPE, .fallback = "1", .least = 0.001, .most = 1,
     .help = "Where the window ends, as a fraction of the Nyquist frequency."},
    {0},
};

static bool reconstruct(void *design, const ReconSlab *slab, Error *error) {
    return fbp_run(design, slab, error);
}

static int64_t scratch_bytes(void *design, const Device *device, const ReconSlab *slab) {
    (void)design;
    return fbp_bytes(device, &slab->geometry, slab->packing);
}

static bool run(Call *call, Error *error) {
    Scan scan;
    FbpDesign design = {0};
    bool ok =
        reconstruction_open(call, &scan, error) &&
        fbp_design(&design, &scan.geometry, param_choice(call->params, "filter", FILTER_NAMES),
                   param_number(call->params, "cutoff", 1), error) &&
        reconstruction_run(&scan, &(Method){&design, reconstruct, scratch_bytes, 0}, error);
    if (ok && design.coverage < 0.95) {
        call_warn(call,
                  "The views cover only %.3g of 180 degrees, so the slices are smeared and too "
                  "faint. If the scan was complete, check \"angles\" and \"angle_unit\".",
                  180 * design.coverage);
    }
    fbp_design_release(&design);
    scan_close(&scan);
    return ok;
}

const Op FBP_OP = {
    .name = "fbp",
    .summary = "Reconstruct slices by filtered backprojection, from a raw scan or a sinogram.",
    .gives =
        "Slices (z, y, x), one for each row; the center used and, if it was found, its confidence.",
    .params = {{RECONSTRUCTION_PARAMS, SIZE_PARAM, PARAMS}},
    .run = run,
};
